/* One stage after its records are collected: sort, merge down, cut into ranges, reduce. */
#include "engine/driver/worker.h"

enum {
    /* A range's output should stay in cache, and in memory, while it waits for its turn. */
    RANGE_BYTES = 4 * MIB,
    /* A small result is still cut up, so that it keeps every worker busy, but not to crumbs. */
    RANGES_EACH = 8,
    LEAST_RANGE_BYTES = 64 * KIB,
    /* A range spans at least this many marks of a spilled run, to bound what is read twice. */
    MARKS_EACH = 4,
};

static Collector *stage_collector(Worker *worker)
{
    return &worker->collectors[worker->execution->stage];
}

/* If anyone has spilled, everyone does: merging files needs the memory that the heaps hold. */
bool sort_collected(Worker *worker)
{
    Collector *collector = stage_collector(worker);
    if (worker->execution->stage == 0) {
        split_reader_close(&worker->feed.reader);
        buffer_free(&worker->feed.task.window);
        parcel_free(&worker->parcel);
        collector_free(&worker->uncombined);
    }
    worker_begin_task(worker, PHASE_SORT, worker->index);
    worker->current.records = collector->heap.count;
    worker->current.bytes = collector->heap.used - HEAP_START;
    return collector_finish(collector, worker->execution->spilled) && worker_end_task(worker);
}

/* Every reducer will merge all workers' runs, so each worker may leave only its share of them. */
bool merge_spills(Worker *worker)
{
    Collector *collector = stage_collector(worker);
    return collector_merge_down(collector,
                                collector->heap.capacity / worker->execution->worker_count);
}

static uint64_t range_bytes(const Execution *execution, const RunList *runs)
{
    uint64_t total = 0;
    for (size_t i = 0; i < runs_count(runs); i++)
        total += runs_of(runs)[i].bytes;
    uint64_t bytes = MAX(total / (RANGES_EACH * execution->worker_count), LEAST_RANGE_BYTES);
    bytes = MIN(bytes, MIN(RANGE_BYTES, execution->plan->budget.hold_memory * 3 / 4));
    return execution->spilled ? MAX(bytes, MARKS_EACH * runs->mark_spacing * runs_count(runs))
                              : bytes;
}

bool gather_runs(Worker *worker)
{
    if (worker->index)
        return true;
    Execution *execution = worker->execution;
    Collector *all = gathered_runs(execution);
    for (size_t i = 1; i < execution->worker_count; i++)
        if (!runs_take(&all->runs, &stage_collector(execution->workers[i])->runs))
            return false;
    return collector_merge_down(all, all->heap.capacity);
}

bool prepare_ranges(Execution *execution, size_t parts, Error *error)
{
    const Stage *stage = &execution->plan->job->stages[execution->stage];
    const RunList *runs = &gathered_runs(execution)->runs;
    RangeGoal goal = {parts, stage->order.partition, stage->whole_parts,
                      range_bytes(execution, runs)};
    execution->ranges.size = 0;
    execution->next_range = 0;
    return cut_ranges(runs, goal, &execution->ranges, error);
}

bool open_range(Worker *worker, const KeyRange *range)
{
    const Collector *all = gathered_runs(worker->execution);
    return groups_open(&worker->groups, all->order, runs_of(&all->runs), runs_count(&all->runs),
                       &range[0].from, &range[1].from, all->heap.capacity);
}

static bool attempt_reduce(Worker *worker, const void *range)
{
    const Job *job = worker->task.plan->job;
    return open_range(worker, range) &&
           job->stages[worker->execution->stage].reduce(job, &worker->task, &worker->groups);
}

static bool reduce_range(Worker *worker, const KeyRange *range, size_t number)
{
    Execution *execution = worker->execution;
    Task *task = &worker->task;
    const Job *job = task->plan->job;
    const Stage *stage = &job->stages[execution->stage];
    Stretch stretch = {range->part, range->index, range->index + 1, range[1].part != range->part};
    if (worker->target)
        collector_set_sequence(worker->target, number);
    else if (!sink_enter(&worker->sink, stretch))
        return false;
    task->number = execution->first_part + range->part;
    if (stage->whole_parts && !stage->order.partition && task->number)
        return true; /* the first part has it all */
    worker_begin_task(worker, PHASE_REDUCE, number);
    bool ok =
        worker_try(worker, job->reduce_attempts, COUNTER_NUM_FAILED_REDUCES, attempt_reduce, range);
    if (!worker->target)
        task->counters[COUNTER_TOTAL_LAUNCHED_REDUCES] += task->attempt + !range->index;
    if (execution->stage == 0) {
        task->counters[COUNTER_REDUCE_INPUT_GROUPS] += worker->groups.groups_seen;
        task->counters[COUNTER_REDUCE_INPUT_RECORDS] += worker->groups.records_seen;
    }
    worker->current.records = worker->groups.records_seen;
    worker->current.bytes = range->bytes;
    execution->progress += range->bytes;
    return ok && worker_end_task(worker);
}

bool reduce_ranges(Worker *worker)
{
    Execution *execution = worker->execution;
    const KeyRange *ranges = (const KeyRange *)execution->ranges.data;
    size_t count = execution->ranges.size / sizeof *ranges - 1, next_stage = execution->stage + 1;
    worker->target =
        next_stage < execution->plan->job->stage_count ? &worker->collectors[next_stage] : NULL;
    worker->emitted = 0;
    /* A stretch is left before the next range is claimed: a waiting worker should hold no work. */
    for (size_t i; (i = execution->next_range++) < count;)
        if (!task_continue(&worker->task) || !reduce_range(worker, &ranges[i], i) ||
            !sink_leave(&worker->sink))
            return false;
    worker->task.counters[COUNTER_REDUCE_OUTPUT_RECORDS] = worker->emitted;
    buffer_free(&worker->groups.merge.windows);
    return true;
}
