/* How often each word occurs. */
#include "engine/base/machine.h"
#include "jobs/counting.h"
#include "jobs/words.h"

typedef struct WordCount {
    CountingJob counting;
    WordRules rules;
    bool use_avx2;
} WordCount;

static bool count_words(void *task, const Bytes *words, size_t count)
{
    return count_keys(task, words, count);
}

static void *start_worker(const Job *job, Task *task)
{
    return arena_buffer(&task->arena, task->error);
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
    if (!job->rules.fold_case && !job->rules.letters_only &&
        writable_is_string(batch->input->value_type))
        return split_words(batch->values, batch->count, job->use_avx2, count_words, task);
    Buffer *text = task->state;
    return normalize_batch(job, task, batch, text) &&
           split_words(&(Bytes){text->data, text->size}, 1, job->use_avx2, count_words, task);
}

static bool map(const Job *job, Task *task)
{
    for (const Batch *batch; (batch = task_next_batch(task));)
        if (!count_batch((const WordCount *)job, task, batch))
            return false;
    return true;
}

static Job *configure(const JobType *type, Options *options, const Plan *plan)
{
    static const OptionSpec own[] = {{"fold_case"}, {"tokens"}, {"top"}, {0}};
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
    counting_job_init(&job->counting, plan, "word", job->counting.top);
    job->counting.job.start_worker = start_worker;
    job->counting.job.map = map;
    return options_ok(options) ? &job->counting.job : NULL;
}

const JobType wordcount_job = {"wordcount", configure};
