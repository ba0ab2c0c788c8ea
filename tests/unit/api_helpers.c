#include "tests/unit/api_helpers.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

static void release_engine(void *engine)
{
    mr_engine_free(engine);
}

mr_engine *test_engine(void)
{
    mr_engine *engine = mr_engine_new();
    REQUIRE(engine && arena_defer(test_arena(), release_engine, engine, &(Error){0}));
    return engine;
}

mr_engine *engine_with(mr_job job, void *data)
{
    mr_engine *engine = test_engine();
    job.version = MR_API_VERSION;
    if (mr_add_job(engine, "mine", &job, data))
        abandon_test(mr_error(engine), __FILE__, __LINE__);
    return engine;
}

const char *run_on(mr_engine *engine, const char *json)
{
    File output;
    REQUIRE(file_open(&output, ".stdout", O_WRONLY | O_CREAT | O_TRUNC, &(Error){0}));
    mr_set_output_fd(engine, output.fd);
    mr_status status = mr_run_json(engine, json);
    file_release(&output);
    return status ? format("error %d: %s", status, mr_error(engine))
                  : (const char *)read_file(".stdout").data;
}

const char *run_mine(mr_engine *engine, const char *more)
{
    return run_on(engine,
                  job_json("{'input': {'paths': ['in']}, 'job': {'type': 'mine'}%s}", more));
}

void emit_record(mr_context *context, mr_value key, mr_value value)
{
    mr_emit(context, value, key);
}

void emit_key_and_number(mr_context *context, mr_value key, mr_value value)
{
    char line[64];
    snprintf(line, sizeof line, "%.*s", (int)value.size, value.data);
    size_t size = strcspn(line, " ");
    int64_t number = strtoll(line + size, NULL, 10);
    /* A fold treats keys inside the record and outside it differently. */
    mr_emit(context, mr_text(number % 2 ? line : value.data, size), mr_integer(number));
}
