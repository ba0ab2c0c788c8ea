/* The aggregate job's plan: aggregate_plan.c makes it, and aggregate.c runs it.
 *
 * Most functions keep a few bytes in their group's state, which the map side combines. Those that
 * cannot, count_distinct and min or max of long strings, have the shuffle sort the field's values
 * instead, so that they need no more memory for a large group than for a small one. A reducer
 * meets these records for each group, in this order:
 *
 *   key                  value
 *   group                a partial state, any number of times
 *   group, tag, value    ignored; the tag says which sorted field the value is of
 */
#pragma once

#include "jobs/accumulators.h"
#include "jobs/keys.h"
#include "jobs/sources.h"

/* One entry of `values`. */
typedef struct Measure {
    Accumulator accumulator; /* has only its function if the field is sorted */
    bool has_field;          /* all but count() */
    size_t source;           /* the field's index in Sources.columns */
    size_t sorted;           /* its index in AggregateJob.sorted, if it is there */
} Measure;

typedef struct SortedField {
    size_t source;
    KeyFormat format; /* group, tag, value */
    bool keeps_least; /* for min */
} SortedField;

typedef struct AggregateJob {
    Job job;
    Sources sources; /* start with the fields of group_by */
    KeyFormat group;

    Measure *measures;
    size_t measure_count;
    size_t state_size;
    bool needs_states; /* false if the sorted values alone name every group and give every result */

    SortedField *sorted;
    size_t sorted_count;
    size_t tag_size;
} AggregateJob;

/* Reads the options into all of the above, and into job.result. */
MUST_CHECK bool aggregate_plan(AggregateJob *aggregate, Options *options, const Plan *plan);
