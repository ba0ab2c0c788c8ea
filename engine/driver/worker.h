/* The state of a run and of its workers, shared by the driver's files and by no one else. */
#pragma once

#include "engine/driver/commit.h"
#include "engine/driver/pool.h"
#include "engine/driver/rejects.h"
#include "engine/driver/run.h"
#include "engine/driver/schedule.h"
#include "engine/driver/sink.h"
#include "engine/fields/transcoder.h"
#include "engine/shuffle/collector.h"
#include "engine/shuffle/grouper.h"
#include "engine/shuffle/ranges.h"

typedef struct Worker Worker;

/* Work that every worker does at once. */
typedef bool Step(Worker *worker);

/* Workers change only the atomic members and the objects that guard themselves; the rest is set
 * between steps. */
typedef struct Execution {
    const Plan *plan;
    const RunControl *control;
    RunReport *report;
    Arena arena;
    double began;
    void *shared; /* the job's */

    /* The share of the job that is run here: all of it, unless this is one task of a cluster's. */
    size_t first_split, end_split;
    size_t first_part;      /* the number of the first part that is written */
    const void *assignment; /* for the steps of such a task */
    bool sampling;          /* map only the first batch of each split */

    Pool *pool;
    Worker **workers;
    size_t worker_count;
    Phase phase;
    Step *step;
    atomic_bool stop;
    _Atomic(const Error *) first_failure;
    atomic_uint_fast64_t progress;

    Schedule schedule;
    Rejects *rejects;
    OutputFolder folder;
    Destination destination;

    size_t stage;  /* that is being sorted or reduced */
    bool spilled;  /* its runs are in files */
    Buffer ranges; /* its KeyRanges; the first worker holds all its runs */
    atomic_size_t next_range;
} Execution;

struct Worker {
    Task task;
    Error error;
    Execution *execution;
    uint32_t index;

    /* Reading. */
    Feed feed;
    Feed *shared_feed; /* the feed of the split being mapped, if it is offered */
    Parcel parcel;
    Transcoder transcoder;
    _Atomic uint64_t sequence; /* where in the input it is; other workers look */

    /* Emitting. */
    Collector collectors[MAX_STAGES];
    Collector uncombined; /* comes before the first of them, if the job has a combiner */
    Sink sink;
    Collector *target; /* where emit goes; NULL for the sink */
    Buffer padded;     /* a copy of a pair for the sink */
    uint64_t emitted, emitted_bytes;

    Groups groups;
    TaskRecord current;
    Buffer task_records;
};

/* Sets up a worker that knows only its execution and index. Free it even if this fails. */
Step worker_start;
void worker_free(Worker *worker);

/* Brackets a task, for the report. */
void worker_begin_task(Worker *worker, Phase phase, size_t number);
MUST_CHECK bool worker_end_task(Worker *worker);

/* Calls `attempt` until it succeeds or Job's rule on attempts says no more. `failures` counts. */
typedef bool Attempt(Worker *worker, const void *context);
MUST_CHECK bool worker_try(Worker *worker, unsigned attempts, Counter failures, Attempt *attempt,
                           const void *context);

/* The steps, in order; all but the first are repeated for each stage. */
Step map_splits, sort_collected, merge_spills, gather_runs, reduce_ranges;

/* A Collector's `consume` for Worker.uncombined. */
bool combine_run(Collector *collector, const SortedRun *run);

/* Ends the one part of a map-only job, after map_splits. */
Step end_map_output;

/* After gather_runs: every run of the current stage. */
static inline Collector *gathered_runs(const Execution *execution)
{
    return &execution->workers[0]->collectors[execution->stage];
}

/* Cuts those runs into execution->ranges, for `parts` parts from first_part on. */
MUST_CHECK bool prepare_ranges(Execution *execution, size_t parts, Error *error);

/* Opens worker->groups on one of them. */
MUST_CHECK bool open_range(Worker *worker, const KeyRange *range);

/* Sets the workers up, runs `phases`, commits and cleans up. The caller has set the plan, the
 * control, the report and the share. */
typedef bool Phases(Execution *execution, Error *error);
MUST_CHECK bool execute(Execution *execution, Phases *phases, Error *error);

/* What phases are made of. `total` is what the step adds to execution->progress, if known. */
MUST_CHECK bool run_step(Execution *execution, Phase phase, Step *step, uint64_t total,
                         Error *error);
Phases run_map_phase, run_sort_phase;
MUST_CHECK bool run_reduce_phases(Execution *execution, size_t parts, Error *error);
