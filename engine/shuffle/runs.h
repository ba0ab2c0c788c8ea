/* Sorted runs, in memory or in a spill file, and the sparse index that lets many threads each
 * merge their own key range of them. A finished run is read-only. */
#pragma once

#include "engine/shuffle/heap.h"
#include "engine/task.h"

/* A point in the order of records. Taken from a record, it keeps only the start of the key, and
 * no more than names the group: so it is never after that record, and never inside a group. */
typedef struct Bound {
    uint16_t part;
    uint8_t size;
    uint8_t key[53];
} Bound;

#define BOUND_FIRST ((Bound){0})
#define BOUND_LAST ((Bound){.part = UINT16_MAX})

static inline Bytes bound_key(const Bound *bound)
{
    return (Bytes){bound->key, bound->size};
}

int bound_compare(const Bound *a, const Bound *b);

typedef struct Mark {
    Bound bound;
    uint64_t position;
} Mark;

typedef struct SortedRun {
    const File *file; /* NULL for a run in memory */
    const uint8_t *heap_base;
    const Locator *locators;
    uint64_t start, end; /* positions: offsets in the file, or indexes of locators */
    uint64_t bytes;
    size_t largest_record; /* of a run in a file */
    Mark *marks;           /* owned; about evenly spaced */
    size_t mark_count;
} SortedRun;

/* One worker's runs, oldest first, and the file that it spills to. It must not move. */
typedef struct RunList {
    Task *task;
    const KeyOrder *order;
    const char *temp_dir;
    Buffer runs;
    size_t mark_limit;     /* for all runs together */
    uint64_t mark_spacing; /* doubles whenever the limit is reached */
    File file;
    uint64_t file_size;
    Buffer unwritten;
    SortedRun writing;
} RunList;

static inline SortedRun *runs_of(const RunList *list)
{
    return (SortedRun *)list->runs.data;
}

static inline size_t runs_count(const RunList *list)
{
    return list->runs.size / sizeof(SortedRun);
}

void runs_init(RunList *list, const KeyOrder *order, size_t index_memory, const char *temp_dir,
               Task *task);
void runs_free(RunList *list);

/* A sorted heap as a run without marks. It lasts as long as the heap is left alone. */
SortedRun run_in_heap(const Heap *heap, const Locator *locators);

/* Marks such a run and adds it to the list. */
MUST_CHECK bool runs_keep(RunList *list, SortedRun run);

/* Writing a run of exactly `bytes` to the file: begin, write the records in order, end. The new
 * run takes the place of `replaced` runs from `index` on. */
MUST_CHECK bool runs_begin(RunList *list, uint64_t bytes);
MUST_CHECK bool runs_write(RunList *list, const Record *const *records, size_t count);
MUST_CHECK bool runs_end(RunList *list, size_t index, size_t replaced);

/* Moves all of `other`'s runs to the end of `list`. `other` still holds their file open. */
MUST_CHECK bool runs_take(RunList *list, RunList *other);

/* The stretch of a run outside which no record lies in [from, to). */
void run_locate(const SortedRun *run, const Bound *from, const Bound *to, uint64_t *start,
                uint64_t *end);
