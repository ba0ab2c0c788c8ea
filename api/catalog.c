#include "api/catalog.h"

#pragma weak variable_input_format
#pragma weak sequence_input_format
#pragma weak sequence_as_text_input_format
#pragma weak sequence_as_binary_input_format
#pragma weak db_input_format
#pragma weak plugin_input_format
#pragma weak grep_job
#pragma weak select_job
#pragma weak aggregate_job
#pragma weak sort_job
#pragma weak join_job
#pragma weak streaming_job
#pragma weak plugin_job
#pragma weak sequence_output_format

static const InputFormat *input_formats[] = {
    &text_input_format,
    &keyvalue_input_format,
    &nline_input_format,
    &fixed_input_format,
    &variable_input_format,
    &sequence_input_format,
    &sequence_as_text_input_format,
    &sequence_as_binary_input_format,
    &db_input_format,
    &plugin_input_format,
    NULL,
};

static const JobType *jobs[] = {
    &identity_job, &wordcount_job, &grep_job,      &select_job, &aggregate_job,
    &sort_job,     &join_job,      &streaming_job, &plugin_job, NULL,
};

static const OutputFormat *output_formats[] = {
    &text_output_format,  &csv_output_format,      &jsonl_output_format,
    &fixed_output_format, &sequence_output_format, NULL,
};

/* Entries that are not linked in are left out. */
static void close_gaps(const void **list, size_t count)
{
    for (size_t i = 0, kept = 0; i < count; i++) {
        const void *entry = list[i];
        list[i] = NULL;
        if (entry)
            list[kept++] = entry;
    }
}

__attribute__((constructor)) static void compact(void)
{
    close_gaps((const void **)input_formats, COUNT_OF(input_formats));
    close_gaps((const void **)jobs, COUNT_OF(jobs));
    close_gaps((const void **)output_formats, COUNT_OF(output_formats));
}

Catalog builtin_catalog(void)
{
    return (Catalog){input_formats, jobs, output_formats};
}
