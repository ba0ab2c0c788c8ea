/* Merging one key range of many sorted runs. One thread uses a Merge; any number of them may
 * read the same runs.
 *
 *   merge_init -> (merge_open -> merge_next ...)... -> merge_free
 */
#pragma once

#include "engine/shuffle/runs.h"

typedef struct Merge {
    Task *task;
    const KeyOrder *order;
    size_t count; /* of runs */
    struct Cursor *cursors;
    __uint128_t *heads; /* how each cursor's record begins */
    uint32_t *losers;
    uint32_t winner;
    bool winner_spent; /* its record has been handed out */
    Bound to;
    __uint128_t to_head;
    Buffer state, windows;
} Merge;

void merge_init(Merge *merge, Task *task);
void merge_free(Merge *merge);

/* The least memory in which a run can be merged. */
size_t merge_memory_for(const SortedRun *run);

/* Starts on the records in [from, to). Equal keys come in input order, then in the order of the
 * runs. `memory` is shared out among the runs that are in files. */
MUST_CHECK bool merge_open(Merge *merge, const KeyOrder *order, const SortedRun *runs, size_t count,
                           const Bound *from, const Bound *to, size_t memory);

/* The next records, at most `capacity` and about 256 KiB, valid until the next call. Returns 0 at
 * the end, and also on failure or cancellation, which set the Task's Error. */
size_t merge_next(Merge *merge, const Record **records, size_t capacity);
