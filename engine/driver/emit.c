/* Where a job's emits go: to a collector, or to the output. */
#include "engine/driver/worker.h"

#include "engine/base/text.h"

static inline size_t largest_pair(const Task *task)
{
    return MIN(2 * task->plan->budget.record_limit, UINT32_MAX);
}

static bool refuse_pair(Task *task, size_t size)
{
    return task_fail_too_large(task, size / 2 + 1, "a key and value of %s", size_text(size).text);
}

static inline Record *add_record(Worker *worker, Bytes key, Bytes value)
{
    size_t size = key.size + value.size;
    if (UNLIKELY(size > largest_pair(&worker->task))) {
        refuse_pair(&worker->task, size);
        return NULL;
    }
    worker->emitted++;
    worker->emitted_bytes += size;
    return collector_add(worker->target, key.size, value.size);
}

static bool write_pairs(Worker *worker, const Pair *pairs, size_t count)
{
    worker->emitted += count;
    for (size_t start = 0, end = 0; start < count; start = end) {
        size_t bytes = 0;
        for (; end < count && bytes < BATCH_BYTES; end++)
            bytes += pairs[end].key.size + pairs[end].value.size;
        worker->emitted_bytes += bytes;
        if (!sink_write_pairs(&worker->sink, pairs + start, end - start))
            return false;
    }
    return true;
}

static inline bool may_emit(Task *task)
{
    return !failed(task->error) && task_continue(task);
}

bool emit(Task *task, Bytes key, Bytes value)
{
    Worker *worker = task->worker;
    if (!may_emit(task))
        return false;
    if (!worker->target) {
        Buffer *copy = &worker->padded;
        copy->size = 0;
        return buffer_append(copy, key.data, key.size, task->error) &&
               buffer_append(copy, value.data, value.size, task->error) &&
               write_pairs(worker,
                           &(Pair){{copy->data, key.size}, {copy->data + key.size, value.size}}, 1);
    }
    Record *record = add_record(worker, key, value);
    if (record && key.size)
        memcpy(record_key_space(record), key.data, key.size);
    if (record && value.size)
        memcpy(record_value_space(record), value.data, value.size);
    return record;
}

bool emit_pairs(Task *task, const Pair *padded_pairs, size_t count)
{
    Worker *worker = task->worker;
    if (!may_emit(task))
        return false;
    if (!worker->target)
        return write_pairs(worker, padded_pairs, count);
    for (const Pair *pair = padded_pairs; pair < padded_pairs + count; pair++) {
        Record *record = add_record(worker, pair->key, pair->value);
        if (!record)
            return false;
        if (pair->key.size)
            copy_padded(record_key_space(record), pair->key);
        if (pair->value.size)
            copy_padded(record_value_space(record), pair->value);
    }
    return true;
}

bool emit_rows(Task *task, const Rows *rows)
{
    task->worker->emitted += rows->count;
    return may_emit(task) && (!rows->count || sink_write_rows(&task->worker->sink, rows));
}

bool emit_states(Task *task, const Bytes *keys, size_t count, UpdateStates *update, void *context)
{
    Worker *worker = task->worker;
    Collector *collector = worker->target;
    size_t state_size = collector->table.state_size, bytes = 0;
    if (!may_emit(task))
        return false;
    for (size_t i = 0; i < count; i++)
        bytes += keys[i].size;
    for (size_t i = 0; bytes + state_size > largest_pair(task) && i < count; i++)
        if (keys[i].size + state_size > largest_pair(task))
            return refuse_pair(task, keys[i].size + state_size);
    worker->emitted += count;
    worker->emitted_bytes += bytes + count * state_size;
    task->counters[COUNTER_COMBINE_INPUT_RECORDS] += count;

    for (size_t done = 0; done < count;) {
        void *states[TABLE_BATCH];
        size_t wanted = MIN(count - done, TABLE_BATCH), before = collector->heap.count;
        region_advance(&collector->region, collector->heap.used);
        size_t found = table_find(&collector->table, keys + done, wanted, states);
        task->counters[COUNTER_COMBINE_OUTPUT_RECORDS] += collector->heap.count - before;
        update(context, done, states, found);
        done += found;
        if (found < wanted && !collector_drain(collector))
            return false;
    }
    return true;
}

bool task_reject(Task *task, const Batch *batch, size_t index, const char *field, Bytes bytes,
                 const char *reason)
{
    const Worker *worker = task->worker;
    BadRecord record = {
        batch,  index, worker ? worker->sequence : 0, worker ? worker->index : 0, field,
        reason, bytes};
    task->counters[COUNTER_BAD_RECORDS]++;
    return rejects_add(worker ? worker->execution->rejects : NULL, &record, task->error);
}
