#include "api/catalog.h"

static const InputFormat *const input_formats[] = {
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

static const JobType *const jobs[] = {
    &identity_job, &wordcount_job, &grep_job,      &select_job, &aggregate_job,
    &sort_job,     &join_job,      &streaming_job, &plugin_job, NULL,
};

static const OutputFormat *const output_formats[] = {
    &text_output_format,  &csv_output_format,      &jsonl_output_format,
    &fixed_output_format, &sequence_output_format, NULL,
};

Catalog builtin_catalog(void)
{
    return (Catalog){input_formats, jobs, output_formats};
}
