/* Hadoop's `-reducer aggregate`: mappers write TYPE:ID and a value, and get ID and a total.
 *
 * Pairs are always wrapped (see order.h), with the whole key after the sort fields. UniqValueCount
 * and ValueHistogram put their item after that, so that the shuffle finds the distinct items and
 * no key's items need fit in memory. DoubleValueSum puts each term's place in the input there:
 * partial sums would round differently with each budget and number of threads. */
#pragma once

#include "jobs/streaming/order.h"

typedef struct Aggregators Aggregators;

/* One worker's, from task->arena. */
MUST_CHECK Aggregators *aggregators_new(const StreamOrder *order, Task *task);

/* Checks a pair that a mapper wrote, and emits it. */
MUST_CHECK bool aggregators_emit(Aggregators *aggregators, Pair pair);

MUST_CHECK bool aggregators_combine(Aggregators *aggregators, Groups *groups);

/* Needs a whole part. */
MUST_CHECK bool aggregators_reduce(Aggregators *aggregators, Groups *groups);
