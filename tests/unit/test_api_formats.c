#include "tests/unit/api_helpers.h"

static mr_engine *engine_reading(mr_input_format format, void *data)
{
    mr_engine *engine = test_engine();
    format.version = MR_API_VERSION;
    REQUIRE(!mr_add_input_format(engine, "mine", &format, data));
    return engine;
}

static const char *read_mine(mr_engine *engine, const char *keys)
{
    return run_on(engine, job_json("{'input': {'format': 'mine'%s}, 'reducers': 0}", keys));
}

/* Records of two bytes, each followed by a byte that is skipped. */
static void *open_pairs(mr_context *context, uint64_t start, uint64_t end)
{
    mr_skip(context, (3 - start % 3) % 3);
    uint64_t *state = mr_alloc(context, sizeof end);
    if (state)
        *state = end;
    return state;
}

static bool next_pair(mr_context *context, mr_value *key, mr_value *value)
{
    if (mr_offset(context) >= *(uint64_t *)mr_state(context))
        return false;
    mr_value ahead = mr_peek(context, 3);
    if (ahead.size == 1 || ahead.size == 2)
        mr_fail(context, "half a pair");
    if (ahead.size < 3)
        return false;
    *value = mr_text(ahead.data, 2);
    mr_skip(context, 3);
    mr_count(context, "pairs", "read", 1);
    return true;
}

static const mr_input_format pairs = {
    .splittable = true, .open = open_pairs, .next = next_pair, .output = {MR_INTEGER, MR_TEXT}};

TEST(a_splittable_format_gives_each_record_once_at_every_cut)
{
    write_text("in", "ab.cd.ef.gh.");
    mr_engine *engine = engine_reading(pairs, NULL);
    for (int size = 1; size <= 13; size++) {
        CHECK_TEXT(read_mine(engine, format(", 'paths': ['in'], 'split': {'size': %d}", size)),
                   "0\tab\n3\tcd\n6\tef\n9\tgh\n");
        CHECK_INT(mr_counter(engine, "pairs", "read"), 4);
    }
}

TEST(an_unsplittable_format_reads_files_whole)
{
    Buffer *input = test_buffer(), *expected = test_buffer();
    for (int i = 0; i < 200000; i++) {
        add_text(input, "%02d.", i % 100);
        add_text(expected, "%d\t%02d\n", 3 * i, i % 100);
    }
    write_file("in/1", buffer_bytes(input));
    write_text("in/2", "");
    mr_input_format whole = pairs;
    whole.splittable = false;
    mr_engine *engine = engine_reading(whole, NULL);
    CHECK_TEXT(read_mine(engine, ", 'paths': ['in']"), (const char *)expected->data);
    CHECK_INT(mr_counter(engine, "pairs", "read"), 200000);
    CHECK_CONTAINS(read_mine(engine, ", 'paths': ['in'], 'split': {'size': 3}"), "each file whole");
}

TEST(a_readers_failure_names_file_and_offset)
{
    write_text("in", "ab.c");
    CHECK_CONTAINS(read_mine(engine_reading(pairs, NULL), ", 'paths': ['in']"),
                   "in: reading at byte 3: half a pair");
    mr_input_format wrong = pairs;
    wrong.output.key = MR_TEXT;
    CHECK_CONTAINS(read_mine(engine_reading(wrong, NULL), ", 'paths': ['in']"),
                   "the key is MR_INTEGER, but the table declares MR_TEXT");
}

TEST(records_of_a_users_format_can_have_fields)
{
    write_text("in", "a1.b2.");
    CHECK_TEXT(run_on(engine_reading(pairs, NULL),
                      job_json("{'input': {'format': 'mine', 'paths': ['in'], 'fields': [{'name': "
                               "'n', 'start': 2, 'length': 1, 'type': 'int'}]}, 'job': {'type': "
                               "'aggregate', 'values': {'total': 'sum(n)'}}}")),
               "3\n");
    CHECK_CONTAINS(
        read_mine(engine_reading(pairs, NULL), ", 'paths': ['in'], 'encoding': 'IBM037'"),
        "decodes only fields");
}

static bool peek_far(mr_context *context, mr_value *key, mr_value *value)
{
    mr_skip(context, UINT64_MAX);
    *value = mr_peek(context, (size_t)1 << 40);
    return true;
}

TEST(a_peek_past_the_record_limit_is_refused)
{
    write_text("in", "abc");
    mr_engine *engine = engine_reading((mr_input_format){.next = peek_far}, NULL);
    CHECK_CONTAINS(read_mine(engine, ", 'paths': ['in']"), "max_record_length");
}

typedef struct Squares {
    int64_t count;
    atomic_int readers;
} Squares;

static void *configure_squares(mr_context *context)
{
    Squares *squares = mr_settings(context);
    squares->count = mr_option_integer(context, "count", 0);
    if (!squares->count)
        mr_fail(context, "give a count");
    return squares;
}

static void halve(mr_context *context)
{
    const Squares *squares = mr_settings(context);
    mr_add_split(context, 0, 2);
    mr_add_split(context, 2, (uint64_t)squares->count);
}

static void *open_squares(mr_context *context, uint64_t start, uint64_t end)
{
    ((Squares *)mr_settings(context))->readers++;
    uint64_t *range = mr_alloc(context, 2 * sizeof *range);
    return range ? memcpy(range, (uint64_t[]){start, end}, 2 * sizeof *range) : NULL;
}

static bool next_square(mr_context *context, mr_value *key, mr_value *value)
{
    uint64_t *range = mr_state(context);
    if (range[0] == 5)
        mr_offset(context);
    *value = mr_integer((int64_t)(range[0] * range[0]));
    return range[0]++ < range[1];
}

static void close_squares(mr_context *context)
{
    ((Squares *)mr_settings(context))->readers--;
}

TEST(a_format_without_files_makes_its_own_splits)
{
    Squares squares = {0};
    mr_engine *engine = engine_reading(
        (mr_input_format){
            .options = (const char *const[]){"count", NULL},
            .configure = configure_squares,
            .get_splits = halve,
            .open = open_squares,
            .next = next_square,
            .output = {MR_INTEGER, MR_INTEGER},
            .close = close_squares,
        },
        &squares);
    CHECK_TEXT(read_mine(engine, ", 'options': {'count': 4}"), "0\t0\n1\t1\n0\t4\n1\t9\n");
    CHECK_CONTAINS(read_mine(engine, ""), "input: give a count");
    CHECK_CONTAINS(read_mine(engine, ", 'paths': ['in']"), "paths");
    CHECK_CONTAINS(read_mine(engine, ", 'options': {'count': 1}"), "ends before it starts");
    CHECK_CONTAINS(read_mine(engine, ", 'options': {'count': 9}"),
                   "reading record 3 of a split: mr_offset cannot be called");
    CHECK_INT(squares.readers, 0);
}
