/* What a reducer reads: sorted records, a group at a time or a batch at a time.
 *
 *   while (groups_next(groups, &key))
 *       while ((record = groups_record(groups)))
 *           ...
 *
 * One key's values may exceed the memory budget, so they are never handed over as an array. A
 * failure or a cancellation ends both loops and sets the task's Error, which the driver checks
 * when the reducer returns. One thread uses a Groups. */
#pragma once

#include "engine/shuffle/record.h"

typedef struct Groups Groups;

/* Moves to the next group, skipping what is left of this one. `key` is the padded key of its
 * first record, and lasts until the next call. */
bool groups_next(Groups *groups, Bytes *key);

/* The group's next record, valid until the next call; NULL after its last. */
const Record *groups_record(Groups *groups);

/* For a reducer that ignores grouping, instead of the two above: the next records, at most
 * GROUPS_BATCH and about BATCH_BYTES of them, valid until the next call. Returns 0 at the end. */
enum { GROUPS_BATCH = 256 };
size_t groups_batch(Groups *groups, const Record *const **records);
