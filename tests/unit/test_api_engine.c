#include "tests/unit/api_helpers.h"

#include <pthread.h>
#include <unistd.h>

static const mr_job lines = {MR_API_VERSION, .map = emit_record,
                             .map_output = {MR_TEXT, MR_INTEGER}};

TEST(a_job_file_runs_and_each_failure_has_its_status)
{
    write_text("job/in", "b a b\n");
    write_text("job/job.json", job_json("{'input': {'paths': ['in']}, 'job': {'type': "
                                        "'wordcount'}, 'output': {'path': 'out'}}"));
    mr_engine *engine = test_engine();
    CHECK_INT(mr_run_file(engine, "job/job.json"), MR_OK);
    CHECK_BYTES(read_file("job/out/part-r-00000"), LITERAL("a\t1\nb\t2\n"));
    CHECK_INT(mr_counter(engine, NULL, "REDUCE_OUTPUT_RECORDS"), 2);

    CHECK_INT(mr_run_file(engine, "job/job.json"), MR_ERROR_OUTPUT_EXISTS);
    CHECK_CONTAINS(mr_error(engine), "job/out");
    CHECK_INT(mr_counter(engine, NULL, "REDUCE_OUTPUT_RECORDS"), 0);
    mr_set_overwrite(engine, true);
    CHECK_INT(mr_run_file(engine, "job/job.json"), MR_OK);
    CHECK_TEXT(mr_error(engine), "");

    CHECK_INT(mr_run_json(engine, "{"), MR_ERROR_USAGE);
    CHECK_INT(mr_run_json(engine, job_json("{'input': {'paths': ['no']}}")), MR_ERROR_NO_INPUT);
    mr_set_output_fd(engine, -1);
    CHECK_INT(mr_run_json(engine, job_json("{'input': {'paths': ['job/in']}}")), MR_ERROR_SYSTEM);
    mr_engine_free(NULL);
}

TEST(additions_belong_to_one_engine_and_replace_their_namesakes)
{
    write_text("in", "b a\n");
    mr_engine *engine = engine_with(lines, NULL);
    REQUIRE(!mr_add_job(engine, "wordcount", &lines, NULL));
    const char *json = job_json("{'input': {'paths': ['in']}, 'job': {'type': 'wordcount'}}");
    CHECK_TEXT(run_on(engine, json), "b a\t0\n");
    CHECK_TEXT(run_mine(engine, ""), "b a\t0\n");
    CHECK_TEXT(run_on(test_engine(), json), "a\t1\nb\t1\n");
    CHECK_CONTAINS(run_mine(test_engine(), ""), format("error %d", MR_ERROR_USAGE));
}

static void ignore_group(mr_context *context, mr_value key, mr_group *values)
{
}

static void ignore_task(mr_context *context)
{
}

static bool always_same(mr_value a, mr_value b, void *settings)
{
    return true;
}

TEST(a_table_that_makes_no_sense_is_refused)
{
    static const struct {
        mr_job job;
        const char *message;
    } cases[] = {
        {{0, .map = emit_record}, "job \"bad\": its table has no version"},
        {{MR_API_VERSION + 1}, "built for version 2 of the API"},
        {{1}, "no .map"},
        {{1, .map = emit_record, .map_output = {(mr_type)9}}, "no mr_type"},
        {{1, .map = emit_record, .fold = (mr_fold)9}, "no mr_fold"},
        {{1, .map = emit_record, .fold = MR_SUM}, "must be MR_INTEGER"},
        {{1, .map = emit_record, {MR_TEXT, MR_INTEGER}, MR_SUM, ignore_group}, "keep one"},
        {{1, .map = emit_record, .combine = ignore_group, .same_group = always_same}, "lose keys"},
        {{1, .map = emit_record, .reduce_teardown = ignore_task}, "no .reduce"},
    };
    mr_engine *engine = test_engine();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CHECK_INT(mr_add_job(engine, "bad", &cases[i].job, NULL), MR_ERROR_USAGE);
        CHECK_CONTAINS(mr_error(engine), cases[i].message);
    }
    CHECK_INT(mr_add_input_format(engine, "bad", &(mr_input_format){1}, NULL), MR_ERROR_USAGE);
    CHECK_TEXT(mr_error(engine), "input format \"bad\": its table has no .next function");
}

static void count_bytes(mr_context *context, mr_value key, mr_value value)
{
    mr_count(context, "lines", "bytes", value.size);
}

static void list_counter(const char *group, const char *name, int64_t count, void *list)
{
    add_text(list, "%s/%s=%d ", group ? group : "", name, (int)count);
}

TEST(counters_are_summed_over_workers)
{
    write_text("in", "one\ntwo\nthree\n");
    mr_engine *engine = engine_with((mr_job){.map = count_bytes}, NULL);
    REQUIRE(!mr_set(engine, "input.split.size", "4"));
    CHECK_TEXT(run_mine(engine, ", 'threads': 3"), "");
    CHECK_INT(mr_counter(engine, "lines", "bytes"), 11);
    CHECK_INT(mr_counter(engine, "lines", "words") + mr_counter(engine, NULL, "bytes"), 0);
    Buffer *list = test_buffer();
    mr_each_counter(engine, list_counter, list);
    CHECK_CONTAINS((const char *)list->data, "/MAP_INPUT_RECORDS=3 ");
    CHECK_CONTAINS((const char *)list->data, "lines/bytes=11 ");
}

static void wait_for_stop(mr_context *context, mr_value key, mr_value value)
{
    while (!mr_stopping(context))
        usleep(1000);
}

static void cancel_on_progress(const char *phase, uint64_t done, uint64_t total, void *engine)
{
    CHECK_TEXT(phase, "map");
    CHECK_INT(total, 4);
    mr_cancel(engine);
}

TEST(progress_is_reported_and_a_cancelled_job_leaves_nothing)
{
    write_text("in", "a\nb\n");
    mr_engine *engine = engine_with((mr_job){.map = wait_for_stop}, NULL);
    mr_set_progress(engine, cancel_on_progress, engine);
    const char *cancelled = format("error %d", MR_ERROR_CANCELLED);
    CHECK_CONTAINS(run_mine(engine, ", 'output': {'path': 'out'}"), cancelled);
    CHECK(!file_exists("out"));
    CHECK_CONTAINS(run_on(engine, job_json("{'input': {'paths': ['in']}}")), cancelled);
}

/* Neither job can finish unless the other is running. */
static void meet(mr_context *context, mr_value key, mr_value value)
{
    pthread_barrier_wait(mr_settings(context));
    emit_record(context, key, value);
}

static void *run_from_settings(void *engine)
{
    mr_run_json(engine, "{\"input\": {}, \"job\": {\"type\": \"mine\"}}");
    return NULL;
}

#ifdef __SANITIZE_THREAD__
/* glibc shares a locale's data between threads, under a lock that ThreadSanitizer cannot see. */
__attribute__((visibility("default"))) const char *__tsan_default_suppressions(void);
const char *__tsan_default_suppressions(void)
{
    return "race:^__freelocale$\nrace:^_nl_unload_locale$\n";
}
#endif

TEST(two_engines_run_at_once)
{
    static const char *const names[] = {"left", "right"};
    pthread_barrier_t barrier;
    pthread_t threads[2];
    mr_engine *engines[2];
    REQUIRE(!pthread_barrier_init(&barrier, NULL, 2));
    for (size_t i = 0; i < 2; i++) {
        write_text(names[i], names[i]);
        engines[i] = engine_with((mr_job){.map = meet, .map_output = lines.map_output}, &barrier);
        REQUIRE(!mr_set(engines[i], "input.paths", names[i]));
        REQUIRE(!mr_set(engines[i], "output.path", format("%s.out", names[i])));
    }
    for (size_t i = 0; i < 2; i++)
        REQUIRE(!pthread_create(&threads[i], NULL, run_from_settings, engines[i]));
    for (size_t i = 0; i < 2; i++) {
        pthread_join(threads[i], NULL);
        CHECK_TEXT(mr_error(engines[i]), "");
        CHECK_BYTES(read_file(format("%s.out/part-r-00000", names[i])),
                    bytes_of(format("%s\t0\n", names[i])));
    }
    pthread_barrier_destroy(&barrier);
}
