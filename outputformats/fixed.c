/* The `fixed` output format: records one after another, with nothing between them. */
#include "engine/driver/plan.h"

/* `records` are `stride` bytes apart, so that one loop serves rows and the values of pairs. */
static inline bool copy_records(Writer *writer, const Bytes *records, size_t stride, size_t count)
{
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += ((const Bytes *)((const char *)records + i * stride))->size;
    if (!buffer_reserve(writer->out, total, writer->task->error))
        return false;
    uint8_t *out = writer->out->data + writer->out->size;
    for (size_t i = 0; i < count; i++) {
        Bytes record = *(const Bytes *)((const char *)records + i * stride);
        copy_padded(out, record);
        out += record.size;
    }
    writer->out->size += total;
    return true;
}

static bool copy_values(Writer *writer, const Pair *pairs, size_t count)
{
    return copy_records(writer, &pairs->value, sizeof *pairs, count);
}

static bool copy_rows(Writer *writer, const Rows *rows)
{
    return copy_records(writer, rows->records, sizeof *rows->records, rows->count);
}

static Output *configure(Options *options, const Plan *plan)
{
    const Result *result = &plan->job->result;
    if (!options_check_keys(options))
        return NULL;
    if (result->is_rows ? !result->records_of : !writable_is_string(result->value_type)) {
        options_set_error(options, "fields",
                          "missing; this job yields no whole records, so give their layout");
        return NULL;
    }
    Output *output = ARENA_NEW(options->arena, Output, options->error);
    if (output)
        *output = (Output){
            .write_pairs = copy_values, .write_rows = copy_rows, .wants_records = result->is_rows};
    return output;
}

const OutputFormat fixed_output_format = {"fixed", "FixedLengthOutputFormat", configure};
