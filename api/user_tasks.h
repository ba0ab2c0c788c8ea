/* The map, combine and reduce steps of an mr_job. */
#pragma once

#include "api/user_fields.h"

typedef struct UserJob {
    Job job;
    const mr_job *table;
    void *settings;
    FieldUses fields;
} UserJob;

void *user_start_worker(const Job *job, Task *task);
bool user_map(const Job *job, Task *task);
bool user_combine(const Job *job, Task *task, Groups *groups);
bool user_reduce(const Job *job, Task *task, Groups *groups);
