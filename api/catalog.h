/* The formats and jobs that minimr comes with. */
#pragma once

#include "engine/driver/plan.h"

Catalog builtin_catalog(void);

extern const InputFormat text_input_format, keyvalue_input_format, nline_input_format,
    fixed_input_format, variable_input_format, sequence_input_format, sequence_as_text_input_format,
    sequence_as_binary_input_format, db_input_format, plugin_input_format;

extern const JobType identity_job, wordcount_job, grep_job, select_job, aggregate_job, sort_job,
    join_job, streaming_job, plugin_job;

extern const OutputFormat text_output_format, csv_output_format, jsonl_output_format,
    sequence_output_format, fixed_output_format;
