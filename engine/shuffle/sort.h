/* Sorting a Heap's records. */
#pragma once

#include "engine/shuffle/heap.h"

#include <stdatomic.h>

/* Gives each record its part, and returns their places in the order of KeyOrder. These lie at the
 * heap's end, and its hash slots are destroyed. If `stop` turns true the order is unfinished. */
const Locator *sort_heap(Heap *heap, const KeyOrder *order, size_t parts, const atomic_bool *stop);
