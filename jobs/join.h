/* The join job's plan: join_plan.c makes it, and join.c runs it.
 *
 * A shuffle record's key is the fields of `on` and then a tag; its value is the other fields that
 * the result takes from that input. A joined row is decoded into one array of vectors: those of
 * `on`, then the left input's, then the right input's. The result picks its columns from these. */
#pragma once

#include "jobs/keys.h"
#include "jobs/sources.h"

typedef enum Side { LEFT, RIGHT, SIDES } Side;

typedef struct JoinJob {
    Job job;
    Sources sources;        /* the common columns are those of `on` */
    bool keeps_lone[SIDES]; /* a row without a partner is in the result all the same */
    KeyFormat on, tagged, carried[SIDES];
    const size_t *picks; /* for each column of the result, the index of its vector */
} JoinJob;

/* Reads the options into all of the above, and into job.result. */
MUST_CHECK bool join_plan(JoinJob *join, Options *options, const Plan *plan);
