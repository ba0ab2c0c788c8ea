/* Rows that a reducer makes one at a time, on their way to the output a batch at a time.
 *
 *   row_buffer_open -> fill row `count` of the vectors -> count++ -> ... -> row_buffer_flush
 *
 * It belongs to one worker. */
#pragma once

#include "engine/job.h"

typedef struct RowBuffer {
    Task *task;
    Vector *vectors;
    const Vector *result; /* what the output gets: `vectors`, unless the job picks among them */
    size_t count, capacity;
    Buffer *text; /* backs the strings */
} RowBuffer;

/* Its memory comes from task->arena. */
MUST_CHECK bool row_buffer_init(RowBuffer *rows, size_t vector_count, Task *task);

MUST_CHECK bool row_buffer_flush(RowBuffer *rows);

/* For row_buffer_open. */
MUST_CHECK bool row_buffer_make_room(RowBuffer *rows, size_t text_size);

/* Makes room for a row whose strings take up to `text_size` bytes. */
MUST_CHECK static inline bool row_buffer_open(RowBuffer *rows, size_t text_size)
{
    return LIKELY(rows->count < rows->capacity &&
                  text_size < rows->text->capacity - rows->text->size) ||
           row_buffer_make_room(rows, text_size);
}
