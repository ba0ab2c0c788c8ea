#include "jobs/counting.h"

static void add_one(void *context, size_t first, void *const *states, size_t count)
{
    for (size_t i = 0; i < count; i++)
        ++*(uint64_t *)states[i];
}

static bool emit_count(Task *task, Bytes padded_key, uint64_t count)
{
    uint8_t value[NUMBER_SIZE + PADDING];
    store_ordered_integer(value, (int64_t)count);
    return emit_pairs(task, &(Pair){padded_key, {value, NUMBER_SIZE}}, 1);
}

bool count_keys(Task *task, const Bytes *keys, size_t count)
{
    if (task->plan->job->stage_count)
        return emit_states(task, keys, count, add_one, NULL);
    for (size_t i = 0; i < count; i++)
        if (!emit_count(task, keys[i], 1))
            return false;
    return true;
}

static uint64_t group_total(Groups *groups)
{
    uint64_t total = 0;
    for (const Record *record; (record = groups_record(groups));)
        total += load_le64(record_value(record).data);
    return total;
}

static bool write_totals(const Job *job, Task *task, Groups *groups)
{
    for (Bytes key; groups_next(groups, &key);)
        if (!emit_count(task, key, group_total(groups)))
            return false;
    return true;
}

/* The inverted count as the key sorts the most frequent first. The shuffle is stable and the
 * totals come in key order, so ties stay in that order. */
static bool rank_totals(const Job *job, Task *task, Groups *groups)
{
    for (Bytes key; groups_next(groups, &key);) {
        uint8_t rank[NUMBER_SIZE + PADDING];
        store_be64(rank, ~group_total(groups));
        if (!emit_pairs(task, &(Pair){{rank, NUMBER_SIZE}, key}, 1))
            return false;
    }
    return true;
}

static bool write_ranked(const Job *job, Task *task, Groups *groups)
{
    uint64_t top = ((const CountingJob *)job)->top, left = top ? top : UINT64_MAX;
    for (Bytes rank; left && groups_next(groups, &rank);)
        for (const Record *record; left && (record = groups_record(groups)); left--)
            if (!emit_count(task, record_value(record), ~load_be64(rank.data)))
                return false;
    return true;
}

static size_t partition(const void *context, Bytes key, size_t parts)
{
    return writable_partition(WRITABLE_TEXT, key, parts);
}

void counting_job_init(CountingJob *counting, const Plan *plan, const char *key_name, bool ranked)
{
    Job *job = &counting->job;
    job->result = (Result){.key_type = WRITABLE_TEXT,
                           .value_type = WRITABLE_LONG,
                           .key_name = key_name,
                           .value_name = "count"};
    job->stage_count = !plan->reducers ? 0 : ranked ? 2 : 1;
    job->stages[0] = (Stage){.order.partition = ranked ? NULL : partition,
                             .state_size = sizeof(uint64_t),
                             .reduce = ranked ? rank_totals : write_totals};
    job->stages[1] = (Stage){.reduce = write_ranked, .whole_parts = counting->top};
}
