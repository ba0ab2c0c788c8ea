/* Sorting a Heap's records. */
#pragma once

#include "engine/shuffle/heap.h"

#include <stdatomic.h>

/* Gives each record its part, and returns heap->count entries in the order of KeyOrder. They lie
 * in the heap, whose hash slots they destroy. If `stop` turns true the order is left unfinished. */
const SortEntry *sort_heap(Heap *heap, const KeyOrder *order, size_t parts,
                           const atomic_bool *stop);
