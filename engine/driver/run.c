/* A run from start to commit. The calling thread does no task: it sets the workers going on one
 * step after another, and meanwhile watches for cancellation and reports progress. */
#include "engine/driver/worker.h"

#include "engine/base/machine.h"

#include <stdlib.h>

enum { WATCH_MS = 100 };

const char *phase_name(Phase phase)
{
    static const char *const names[PHASE_COUNT] = {"map", "sort", "reduce", "commit"};
    return names[phase];
}

static void stop_workers(Execution *execution, const Error *cause)
{
    const Error *none = NULL;
    atomic_compare_exchange_strong(&execution->first_failure, &none, cause);
    execution->stop = true;
    destination_wake(&execution->destination);
}

static void take_step(void *context, size_t index)
{
    Execution *execution = context;
    Worker *worker = execution->workers[index];
    if (execution->step(worker))
        return;
    error_set(&worker->error, ERROR_USER_CODE, "the job failed and gave no reason");
    stop_workers(execution, &worker->error);
}

static bool check_for_failure(Execution *execution, Error *error)
{
    static const Error cancelled = {ERROR_CANCELLED, "the job was cancelled"};
    if (execution->control->cancel && *execution->control->cancel)
        stop_workers(execution, &cancelled);
    const Error *failure = execution->first_failure;
    return !failure || fail(error, failure->kind, "%s", failure->message);
}

bool run_step(Execution *execution, Phase phase, Step *step, uint64_t total, Error *error)
{
    const RunControl *control = execution->control;
    double began = clock_seconds();
    if (!check_for_failure(execution, error))
        return false;
    execution->step = step;
    execution->progress = 0;
    if (control->progress && phase != execution->phase)
        control->progress(control->context, &(Progress){phase, 0, total, 0});
    execution->phase = phase;
    pool_launch(execution->pool, take_step, execution);
    while (!pool_wait(execution->pool, WATCH_MS))
        if (check_for_failure(execution, error) && control->progress)
            control->progress(control->context, &(Progress){phase, execution->progress, total,
                                                            clock_seconds() - began});
    execution->report->phase_seconds[phase] += clock_seconds() - began;
    return check_for_failure(execution, error);
}

static bool start(Execution *execution, Error *error)
{
    const Plan *plan = execution->plan;
    const Job *job = plan->job;
    Arena *arena = &execution->arena;
    if (plan->output_path && !output_folder_open(&execution->folder, plan, error))
        return false;
    execution->rejects = rejects_open(plan, arena, error);
    execution->workers = arena_array(arena, plan->budget.threads, sizeof(Worker *), error);
    if (failed(error) ||
        !schedule_init(&execution->schedule, plan, execution->first_split, execution->end_split,
                       error) ||
        !destination_init(&execution->destination, plan, execution->folder.staging,
                          execution->control->output_fd, &execution->stop, error))
        return false;
    execution->destination.first_number = execution->first_part;
    if (job->start_run)
        execution->shared = job->start_run(job, plan, arena, error);
    for (uint32_t i = 0; !failed(error) && i < plan->budget.threads; i++) {
        Worker *worker = ARENA_NEW(arena, Worker, error);
        if (!worker)
            return false;
        worker->execution = execution;
        worker->index = i;
        execution->workers[execution->worker_count++] = worker;
    }
    execution->pool = failed(error) ? NULL : pool_start(execution->worker_count, error);
    return execution->pool &&
           run_step(execution, PHASE_MAP, worker_start, plan->input_bytes, error);
}

/* Unmapping gigabytes takes long enough to be worth doing in parallel. */
static bool release_stage(Worker *worker)
{
    collector_free(&worker->collectors[worker->execution->stage]);
    return true;
}

bool run_map_phase(Execution *execution, Error *error)
{
    if (run_step(execution, PHASE_MAP, map_splits, execution->plan->input_bytes, error))
        return true;
    /* When bad records end a job, the list of them is what its user needs next. */
    Error failure = {0};
    if (error->kind == ERROR_DATA && !rejects_write(execution->rejects, &failure))
        error_append(error, "; also, %s", failure.message);
    return false;
}

bool run_sort_phase(Execution *execution, Error *error)
{
    execution->spilled = false;
    for (size_t i = 0; i < execution->worker_count; i++)
        if (runs_count(&execution->workers[i]->collectors[execution->stage].runs))
            execution->spilled = true;
    return run_step(execution, PHASE_SORT, sort_collected, 0, error) &&
           run_step(execution, PHASE_SORT, merge_spills, 0, error) &&
           run_step(execution, PHASE_SORT, gather_runs, 0, error);
}

static uint64_t bytes_to_reduce(const Execution *execution)
{
    uint64_t total = 0;
    for (size_t i = 0; i < execution->ranges.size / sizeof(KeyRange); i++)
        total += ((const KeyRange *)execution->ranges.data)[i].bytes;
    return total;
}

bool run_reduce_phases(Execution *execution, size_t parts, Error *error)
{
    size_t stages = execution->plan->job->stage_count;
    if (!stages)
        return run_step(execution, PHASE_COMMIT, end_map_output, 0, error);
    for (; execution->stage < stages; execution->stage++)
        if (!run_sort_phase(execution, error) ||
            !prepare_ranges(execution, execution->stage + 1 == stages ? parts : 1, error) ||
            !run_step(execution, PHASE_REDUCE, reduce_ranges, bytes_to_reduce(execution), error) ||
            !run_step(execution, PHASE_REDUCE, release_stage, 0, error))
            return false;
    return true;
}

static void add_counters(RunReport *report, Task *totals, const Task *task)
{
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        report->counters[i] += task->counters[i];
    const char *group, *name;
    json_t *counters, *count;
    json_object_foreach (task->user_counters, group, counters) {
        json_object_foreach (counters, name, count) {
            if (!task_count(totals, group, name, json_integer_value(count)))
                return;
        }
    }
}

static bool fill_report(Execution *execution, Error *error)
{
    RunReport *report = execution->report;
    Task totals = {.error = error};
    Buffer records = {0};
    for (size_t i = 0; i < execution->worker_count; i++) {
        Worker *worker = execution->workers[i];
        add_counters(report, &totals, &worker->task);
        add_counters(report, &totals, &worker->feed.task);
        if (worker->task_records.size &&
            !buffer_append(&records, worker->task_records.data, worker->task_records.size, error))
            break;
        buffer_free(&worker->task_records);
    }
    uint64_t *counters = report->counters;
    uint64_t unused = counters[COUNTER_FILTERED_RECORDS] + counters[COUNTER_BAD_RECORDS] +
                      counters[COUNTER_SKIPPED_RECORDS];
    counters[COUNTER_USED_RECORDS] =
        counters[COUNTER_MAP_INPUT_RECORDS] - MIN(unused, counters[COUNTER_MAP_INPUT_RECORDS]);
    report->user_counters = totals.user_counters;
    report->tasks = (TaskRecord *)records.data;
    report->task_count = records.size / sizeof(TaskRecord);
    return !failed(error);
}

static bool commit(Execution *execution, Error *error)
{
    const Job *job = execution->plan->job;
    double began = clock_seconds();
    bool ok = (!job->finish_run || job->finish_run(job, execution->shared, error)) &&
              rejects_write(execution->rejects, error) && check_for_failure(execution, error) &&
              (!execution->plan->output_path || output_folder_commit(&execution->folder, error));
    execution->report->phase_seconds[PHASE_COMMIT] += clock_seconds() - began;
    return ok;
}

static void finish(Execution *execution)
{
    pool_stop(execution->pool);
    for (size_t i = 0; i < execution->worker_count; i++)
        worker_free(execution->workers[i]);
    destination_free(&execution->destination);
    schedule_free(&execution->schedule);
    buffer_free(&execution->ranges);
    arena_free(&execution->arena);
    output_folder_close(&execution->folder);
}

bool execute(Execution *execution, Phases *phases, Error *error)
{
    *execution->report = (RunReport){.threads = execution->plan->budget.threads};
    execution->began = clock_seconds();
    bool ok = start(execution, error) && phases(execution, error);
    ok = fill_report(execution, error) && ok && commit(execution, error);
    finish(execution);
    execution->report->seconds = clock_seconds() - execution->began;
    return ok;
}

static bool run_all_phases(Execution *execution, Error *error)
{
    return run_map_phase(execution, error) &&
           run_reduce_phases(execution, plan_parts(execution->plan), error);
}

bool run_plan(const Plan *plan, const RunControl *control, RunReport *report, Error *error)
{
    Execution execution = {plan, control, report, .end_split = plan->split_count};
    return execute(&execution, run_all_phases, error);
}

void run_report_free(RunReport *report)
{
    json_decref(report->user_counters);
    free(report->tasks);
    *report = (RunReport){0};
}
