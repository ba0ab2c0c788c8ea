/* The part that jobs which count things have in common. */
#pragma once

#include "engine/driver/plan.h"

typedef struct CountingJob {
    Job job;
    uint64_t top; /* keep only this many, if not 0; set it before counting_job_init */
} CountingJob;

/* Sets up the stages and the result (`key_name`, "count"). The counts come sorted by key, or if
 * `ranked` most frequent first and then by key. With no reducers, each key goes out with a 1. */
void counting_job_init(CountingJob *counting, const Plan *plan, const char *key_name, bool ranked);

/* For the job's mapper: counts each padded key once. */
MUST_CHECK bool count_keys(Task *task, const Bytes *keys, size_t count);
