/* A reduce-side join. The tag sorts a key's right rows before its left ones. The right rows go to
 * a spool, which holds any number of them in bounded memory, and each left row is then paired with
 * all that the spool holds. */
#include "jobs/join.h"

#include "api/catalog.h"
#include "engine/io/spool.h"
#include "jobs/row_buffer.h"

/* A null equals nothing, so a right row with one in its key comes too late to be paired. */
typedef enum Tag { TAG_RIGHT, TAG_LEFT, TAG_LONE_RIGHT } Tag;

typedef struct JoinWorker {
    const JoinJob *join;

    SourceReader *reader;
    Buffer *key_store, *value_store;
    Bytes keys[BATCH_RECORDS], values[BATCH_RECORDS];
    Pair pairs[BATCH_RECORDS];

    Spool rights; /* each after its size, as a uint32_t */
    RowBuffer rows;
} JoinWorker;

/* Stands for the partner that a row lacks. */
#define NO_ROW ((Bytes){NULL})

static void release_spool(void *spool)
{
    spool_free(spool);
}

static void *start_worker(const Job *job, Task *task)
{
    const JoinJob *join = (const JoinJob *)job;
    Arena *arena = &task->arena;
    JoinWorker *worker = ARENA_NEW(arena, JoinWorker, task->error);
    Vector *result = arena_array(arena, job->result.column_count, sizeof *result, task->error);
    size_t vector_count = join->on.count + join->carried[LEFT].count + join->carried[RIGHT].count;
    if (!worker || !result || !row_buffer_init(&worker->rows, vector_count, task))
        return NULL;
    for (size_t i = 0; i < job->result.column_count; i++)
        result[i] = worker->rows.vectors[join->picks[i]];
    worker->rows.result = result;
    worker->join = join;
    worker->reader = source_reader_new(&join->sources, task);
    worker->key_store = arena_buffer(arena, task->error);
    worker->value_store = arena_buffer(arena, task->error);
    spool_init(&worker->rights, task->plan->budget.record_limit / 2, task->plan->temp_dir);
    bool ok = arena_defer(arena, release_spool, &worker->rights, task->error);
    return ok && !failed(task->error) ? worker : NULL;
}

static bool key_has_null(const JoinJob *join, const Rows *rows, size_t row)
{
    for (size_t i = 0; i < join->on.count; i++)
        if (rows->columns[i].nulls[row])
            return true;
    return false;
}

static bool map_rows(const Job *job, Task *task, size_t side, const Rows *rows)
{
    const JoinJob *join = (const JoinJob *)job;
    JoinWorker *worker = task->state;
    if (!keys_encode(&join->tagged, rows->columns, rows->count, worker->key_store, worker->keys,
                     task->error) ||
        !keys_encode(&join->carried[side], rows->columns, rows->count, worker->value_store,
                     worker->values, task->error))
        return false;
    size_t count = 0;
    for (size_t i = 0; i < rows->count; i++) {
        bool lone = key_has_null(join, rows, i);
        if (lone && !join->keeps_lone[side])
            continue;
        Bytes key = worker->keys[i];
        uint8_t *tag = (uint8_t *)key.data + key.size - 1; /* in key_store */
        *tag = side == LEFT ? TAG_LEFT : lone ? TAG_LONE_RIGHT : TAG_RIGHT;
        worker->pairs[count++] = (Pair){key, worker->values[i]};
    }
    return emit_pairs(task, worker->pairs, count);
}

static bool map(const Job *job, Task *task)
{
    JoinWorker *worker = task->state;
    return source_reader_map(worker->reader, job, map_rows);
}

static bool write_row(JoinWorker *worker, Bytes key, Bytes left, Bytes right)
{
    const JoinJob *join = worker->join;
    RowBuffer *rows = &worker->rows;
    if (!row_buffer_open(rows, key.size + left.size + right.size))
        return false;
    size_t row = rows->count++;
    key_decode(&join->on, key, rows->vectors, row, rows->text);
    const Vector *vectors = rows->vectors + join->on.count;
    for (Side side = LEFT; side < SIDES; vectors += join->carried[side++].count) {
        Bytes carried = side == LEFT ? left : right;
        if (carried.data)
            key_decode(&join->carried[side], carried, vectors, row, rows->text);
        else
            for (size_t i = 0; i < join->carried[side].count; i++)
                vectors[i].nulls[row] = true;
    }
    return true;
}

static bool spool_right(Spool *rights, Bytes right, Error *error)
{
    uint32_t size = (uint32_t)right.size;
    return buffer_append(&rights->tail, &size, sizeof size, error) &&
           spool_append(rights, right, error);
}

static bool pair_with_rights(JoinWorker *worker, Bytes key, Bytes left, Error *error)
{
    Spool *rights = &worker->rights;
    uint32_t size;
    for (uint64_t at = 0; at < spool_size(rights); at += sizeof size + size) {
        Bytes view;
        if (!spool_read(rights, at, sizeof size, &view, error))
            return false;
        memcpy(&size, view.data, sizeof size);
        if (view.size < sizeof size + size &&
            !spool_read(rights, at, sizeof size + size, &view, error))
            return false;
        if (!write_row(worker, key, left, (Bytes){view.data + sizeof size, size}))
            return false;
    }
    return true;
}

static bool join_group(JoinWorker *worker, Groups *groups, Bytes key, Error *error)
{
    const bool *keeps_lone = worker->join->keeps_lone;
    Spool *rights = &worker->rights;
    spool_clear(rights);
    bool paired = false;
    for (const Record *record; (record = groups_record(groups));) {
        Tag tag = record_key(record).data[record->key_size - 1];
        Bytes row = record_value(record);
        bool ok;
        if (tag == TAG_RIGHT) {
            ok = spool_right(rights, row, error);
        } else if (tag == TAG_LONE_RIGHT) {
            ok = write_row(worker, key, NO_ROW, row);
        } else if (spool_size(rights)) {
            ok = pair_with_rights(worker, key, row, error);
            paired = true;
        } else {
            ok = !keeps_lone[LEFT] || write_row(worker, key, row, NO_ROW);
        }
        if (!ok)
            return false;
    }
    return !failed(error) &&
           (paired || !keeps_lone[RIGHT] || pair_with_rights(worker, key, NO_ROW, error));
}

static bool reduce(const Job *job, Task *task, Groups *groups)
{
    JoinWorker *worker = task->state;
    for (Bytes key; groups_next(groups, &key);)
        if (!join_group(worker, groups, key, task->error))
            return false;
    return row_buffer_flush(&worker->rows);
}

static size_t group_size(const void *context, Bytes key)
{
    return key.size - 1;
}

static size_t partition(const void *context, Bytes key, size_t parts)
{
    return key_partition((Bytes){key.data, group_size(context, key)}, parts);
}

static Job *configure(const JobType *type, Options *options, const Plan *plan)
{
    static const OptionSpec keys[] = {{"on"}, {"kind"}, {"fields"}, {0}};
    options_allow(options, keys);
    JoinJob *join = ARENA_NEW(options->arena, JoinJob, options->error);
    if (!join || !options_check_keys(options))
        return NULL;
    join->job = (Job){
        .start_worker = start_worker,
        .map = map,
        .stages = {{.order = {.partition = partition, .group_size = group_size}, .reduce = reduce}},
        .stage_count = 1,
    };
    return join_plan(join, options, plan) ? &join->job : NULL;
}

const JobType join_job = {"join", configure};
