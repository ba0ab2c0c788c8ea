/* Running jobs through the public API. */
#pragma once

#include "api/minimr.h"
#include "tests/unit/harness.h"

/* Freed when the test ends. */
mr_engine *test_engine(void);

/* A new engine that has `job` as the type "mine". */
mr_engine *engine_with(mr_job job, void *data);

/* The job's standard output; or if it failed, "error N: " and the message, N being the status. */
const char *run_on(mr_engine *engine, const char *json);

/* Runs "mine" on the file "in". `more` is empty, or further keys of the job file after a comma. */
const char *run_mine(mr_engine *engine, const char *more);

/* Mappers. The second reads lines such as "key 12". */
void emit_record(mr_context *context, mr_value key, mr_value value);
void emit_key_and_number(mr_context *context, mr_value key, mr_value value);
