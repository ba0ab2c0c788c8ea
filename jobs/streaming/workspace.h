/* What the commands of one run live in: a temporary folder, an environment, a log and a keeper
 * for each worker.
 *
 *   TEMP_DIR/minimr-streaming-ID/files/NAME   copies of `files`, made once
 *                               /WORKER/      new for each attempt: TMPDIR, and links to `files`
 *
 * Copies, so that a script is executable, finds its modules beside it, and cannot damage the
 * originals. All workers may use a Workspace at once. */
#pragma once

#include "jobs/streaming/streaming.h"

typedef struct Workspace Workspace;

/* Ready to be Job.start_run and Job.finish_run. */
void *workspace_open(const Job *job, const Plan *plan, Arena *arena, Error *error);
bool workspace_finish(const Job *job, void *workspace, Error *error);

/* A keeper that no other worker has. */
Keeper *workspace_claim_keeper(Workspace *workspace);

/* Its descriptor is -1 if the job has no log. */
File workspace_log(const Workspace *workspace);

/* Makes the attempt's folder, and puts the task's variables in `variables`, for keeper_launch. */
MUST_CHECK bool workspace_prepare(const Workspace *workspace, const Keeper *keeper,
                                  const Program *program, const Task *task, Buffer *variables);
