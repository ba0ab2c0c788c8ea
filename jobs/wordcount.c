/* How often each word occurs. */
#include "engine/base/machine.h"
#include "engine/fields/scan.h"
#include "jobs/counting.h"
#include "jobs/words.h"

typedef struct WordCount {
    CountingJob counting;
    WordRules rules;
    bool use_avx2;
    const Scan **scans; /* by input; NULL where the words are those of the whole value */
} WordCount;

typedef struct WordCounter {
    Buffer *text;
    Scanner *scanner; /* made when it is first needed */
} WordCounter;

static bool count_words(void *task, const Bytes *words, size_t count)
{
    return count_keys(task, words, count);
}

static void *start_worker(const Job *job, Task *task)
{
    WordCounter *counter = ARENA_NEW(&task->arena, WordCounter, task->error);
    return counter && (counter->text = arena_buffer(&task->arena, task->error)) ? counter : NULL;
}

static bool rewrites_text(const WordCount *job)
{
    return job->rules.fold_case || job->rules.letters_only;
}

/* A SequenceFile's numbers have words too: their text. */
static Bytes text_of(const Batch *batch, size_t i, uint8_t scratch[SCALAR_TEXT_MAX])
{
    WritableType type = batch->input->value_type;
    if (writable_is_string(type) || type == WRITABLE_NULL)
        return batch->values[i];
    return (Bytes){scratch, (size_t)(writable_put_text(scratch, type, batch->values[i]) - scratch)};
}

/* Joins the batch's values, rewritten by the rules, into one text. */
static bool normalize_batch(const WordCount *job, Task *task, const Batch *batch, Buffer *text)
{
    text->size = 0;
    for (size_t i = 0; i < batch->count; i++) {
        uint8_t scratch[SCALAR_TEXT_MAX];
        Bytes invalid;
        if (!normalize_words(job->rules, text_of(batch, i, scratch), text, &invalid, task->error) ||
            !buffer_append(text, " ", 1, task->error))
            return false;
        if (invalid.size &&
            !task_reject(task, batch, i, NULL, invalid,
                         "not UTF-8, so its letters are unknown; set the input's encoding"))
            return false;
    }
    return true;
}

static bool count_batch(const WordCount *job, Task *task, const Batch *batch)
{
    if (!rewrites_text(job) && !task->plan->output->needs_utf8 &&
        writable_is_string(batch->input->value_type))
        return split_words(batch->values, batch->count, job->use_avx2, count_words, task);
    Buffer *text = ((WordCounter *)task->state)->text;
    return normalize_batch(job, task, batch, text) &&
           split_words(&(Bytes){text->data, text->size}, 1, job->use_avx2, count_words, task);
}

/* The scanner has rejected what is not UTF-8, if that matters. */
static bool count_texts(const WordCount *job, Task *task, const Bytes *texts, size_t count)
{
    if (!rewrites_text(job))
        return split_words(texts, count, job->use_avx2, count_words, task);
    Buffer *text = ((WordCounter *)task->state)->text;
    Bytes invalid;
    text->size = 0;
    for (size_t i = 0; i < count; i++)
        if (!normalize_words(job->rules, texts[i], text, &invalid, task->error) ||
            !buffer_append(text, " ", 1, task->error))
            return false;
    return !count ||
           split_words(&(Bytes){text->data, text->size}, 1, job->use_avx2, count_words, task);
}

/* Row by row: a map-only job shows this order, so it must not depend on where batches end. */
static bool count_rows(const WordCount *job, Task *task, const Rows *rows, size_t column_count)
{
    Bytes texts[BATCH_RECORDS];
    size_t count = 0;
    for (size_t row = 0; row < rows->count; row++) {
        for (const Vector *column = rows->columns; column < rows->columns + column_count;
             column++) {
            if (!column->nulls[row])
                texts[count++] = column->values[row].bytes;
            if (count < COUNT_OF(texts))
                continue;
            if (!count_texts(job, task, texts, count))
                return false;
            count = 0;
        }
    }
    return count_texts(job, task, texts, count);
}

static bool count_fields(const WordCount *job, Task *task, const Batch *batch)
{
    const Scan *scan = job->scans[batch->input->index];
    Scanner **scanner = &((WordCounter *)task->state)->scanner;
    if (*scanner ? !scanner_switch(*scanner, scan) : !(*scanner = scanner_new(scan, task)))
        return false;
    scanner_start(*scanner, batch);
    for (const ScannedRows *scanned; (scanned = scanner_next(*scanner));)
        if (!count_rows(job, task, &scanned->rows, scan->column_count))
            return false;
    return !failed(task->error);
}

static bool map(const Job *base, Task *task)
{
    const WordCount *job = (const WordCount *)base;
    for (const Batch *batch; (batch = task_next_batch(task));)
        if (!(job->scans[batch->input->index] ? count_fields : count_batch)(job, task, batch))
            return false;
    return true;
}

/* The named fields, or else all that are text. */
static Scan *scan_words(const Input *input, Strings names, Options *options)
{
    Scan *scan = scan_new(input, options);
    for (size_t i = 0; scan && i < names.count; i++)
        if (!scan_add_group(scan, options, "fields", names.items[i]))
            return NULL;
    if (!scan || (!names.count && !scan_add_texts(scan, options)))
        return NULL;
    for (size_t i = 0; i < scan->column_count; i++)
        if (scan->columns[i].kind != VALUE_TEXT)
            options_set_error(options, "fields", "%s is not text, so it has no words",
                              scan->columns[i].name);
    if (!scan->column_count)
        options_set_error(options, "type", "none of the input's fields is text");
    return scan;
}

static void plan_scans(WordCount *job, Options *options, const Plan *plan)
{
    Strings names = option_strings(options, "fields");
    job->scans = arena_array(options->arena, plan->input_count, sizeof(Scan *), options->error);
    for (size_t i = 0; i < plan->input_count && options_ok(options); i++) {
        const Input *input = plan->inputs[i];
        Scan *scan = names.count || layout_has_fields(input->layout)
                         ? scan_words(input, names, options)
                         : NULL;
        if (scan)
            scan->needs_utf8 = rewrites_text(job);
        job->scans[i] = scan;
    }
}

static Job *configure(const JobType *type, Options *options, const Plan *plan)
{
    static const OptionSpec own[] = {{"fields"}, {"fold_case"}, {"tokens"}, {"top"}, {0}};
    static const char *const tokens[] = {"whitespace", "words", NULL};
    options_allow(options, own);
    WordCount *job = ARENA_NEW(options->arena, WordCount, options->error);
    if (!job || !options_check_keys(options))
        return NULL;
    job->rules.fold_case = option_bool(options, "fold_case", false);
    job->rules.letters_only = option_choice(options, "tokens", tokens, 0);
    job->use_avx2 = machine_has_avx2();
    job->counting.top = (uint64_t)option_integer(options, "top", 0, 1, INT64_MAX);
    if (job->counting.top && !plan->reducers)
        options_set_error(options, "top", "needs totals, so reducers must not be 0");
    plan_scans(job, options, plan);
    counting_job_init(&job->counting, plan, "word", job->counting.top);
    job->counting.job.start_worker = start_worker;
    job->counting.job.map = map;
    return options_ok(options) ? &job->counting.job : NULL;
}

const JobType wordcount_job = {"wordcount", configure};
