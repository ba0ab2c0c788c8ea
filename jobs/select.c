/* The `select` job: the rows that pass the conditions, in input order. */
#include "api/catalog.h"
#include "jobs/sources.h"

typedef struct Select {
    Job job;
    Sources rows;
    Sources records; /* the same with no columns, for an output that copies whole records */
} Select;

static void *start_worker(const Job *job, Task *task)
{
    const Select *select = (const Select *)job;
    const Output *output = task->plan->output;
    bool copies_records = output->wants_records && !output->needs_utf8;
    return source_reader_new(copies_records ? &select->records : &select->rows, task);
}

static bool pass_on(const Job *job, Task *task, size_t input, const Rows *rows)
{
    return emit_rows(task, rows);
}

static bool map(const Job *job, Task *task)
{
    return source_reader_map(task->state, job, pass_on);
}

static bool add_fields(Scan *scan, Options *options, Strings names)
{
    for (size_t i = 0; i < names.count; i++)
        if (!scan_add_group(scan, options, "fields", names.items[i]))
            return false;
    return names.count || scan_add_all(scan, options);
}

static bool check_same_columns(const Scan *first, const Scan *other, Options *options)
{
    size_t same = 0, count = MIN(first->column_count, other->column_count);
    while (same < count && names_match(first->columns[same].name, other->columns[same].name))
        same++;
    if (same == first->column_count && same == other->column_count)
        return true;
    return options_fail(options, "fields",
                        "input[0] and input[%zu] differ in their fields, first at \"%s\"; list "
                        "fields that all inputs have",
                        other->input->index,
                        (same < first->column_count ? first : other)->columns[same].name);
}

/* Two columns of one name would make a header, or a JSON object, that cannot be read back. */
static bool check_distinct(const Scan *scan, Options *options)
{
    const char *name = columns_repeated_name(scan->columns, scan->column_count, options->error);
    return name ? options_fail(options, "fields", "lists %s twice", name) : options_ok(options);
}

static Job *configure(const JobType *type, Options *options, const Plan *plan)
{
    static const OptionSpec specs[] = {{"where"}, {"fields"}, {0}};
    options_allow(options, specs);
    Select *select = ARENA_NEW(options->arena, Select, options->error);
    if (!select || !options_check_keys(options) ||
        !sources_init(&select->rows, options, plan, true) ||
        !sources_init(&select->records, options, plan, true))
        return NULL;
    Strings names = option_strings(options, "fields");
    if (!names.count && option_given(options, "fields"))
        options_set_error(options, "fields", "is empty; list some, or leave it out for all");

    Sources *rows = &select->rows;
    for (size_t i = 0; i < rows->count && options_ok(options); i++)
        if (add_fields(rows->scans[i], options, names))
            check_same_columns(rows->scans[0], rows->scans[i], options);
    if (!options_ok(options) || !check_distinct(rows->scans[0], options) ||
        !sources_unite(rows, options, "fields"))
        return NULL;
    Result listed = {.is_rows = true, .columns = rows->columns, .column_count = rows->column_count};
    select->job = (Job){.start_worker = start_worker,
                        .map = map,
                        .result = names.count ? listed : sources_whole_rows(rows, 0)};
    return &select->job;
}

const JobType select_job = {"select", configure};
