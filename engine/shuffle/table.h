/* The combining table: a hash index over a Heap's records, whose values are updated in place.
 * Used by one thread. */
#pragma once

#include "engine/shuffle/heap.h"

/* Enough lookups in flight to hide the wait for memory, few enough to stay in the L1 cache. */
enum { TABLE_BATCH = 256 };

typedef struct Table {
    Heap *heap;
    size_t state_size;
    uint64_t seeds[2];
    uint64_t *slots; /* NULL until the first key */
    unsigned bits;   /* log2 of the slot count */
    size_t keys;
    /* How well combining has paid since it was last judged, and the verdict. */
    uint64_t lookups, misses;
    uint64_t bypass; /* keys still to be appended without a lookup */
} Table;

void table_init(Table *table, Heap *heap, size_t state_size);

/* Finds or adds the states of at most TABLE_BATCH padded keys. Returns how many it got through,
 * which is fewer than `count` when the heap is full. */
size_t table_find(Table *table, const Bytes *keys, size_t count, void **states);

/* Call when the heap has been cleared. */
void table_clear(Table *table);
