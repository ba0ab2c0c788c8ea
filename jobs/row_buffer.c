#include "jobs/row_buffer.h"

/* Enough to make a call to the output free, and little enough to stay in cache. */
enum { MOST_ROWS = 256, TEXT_BYTES = 32 * KIB };

bool row_buffer_init(RowBuffer *rows, size_t vector_count, Task *task)
{
    size_t capacity = MIN(MOST_ROWS, BATCH_BYTES / sizeof(Value) / (vector_count + 1) + 1);
    Arena *arena = &task->arena;
    Vector *vectors = arena_array(arena, vector_count, sizeof *vectors, task->error);
    Value *values = arena_array(arena, vector_count * capacity, sizeof *values, task->error);
    bool *nulls = arena_array(arena, vector_count * capacity, sizeof *nulls, task->error);
    Buffer *text = arena_buffer(arena, task->error);
    if (!vectors || !values || !nulls || !text)
        return false;
    for (size_t i = 0; i < vector_count; i++)
        vectors[i] = (Vector){values + i * capacity, nulls + i * capacity};
    *rows = (RowBuffer){task, vectors, vectors, .capacity = capacity, .text = text};
    return true;
}

bool row_buffer_flush(RowBuffer *rows)
{
    Rows full = {rows->count, rows->result};
    rows->count = rows->text->size = 0;
    return !full.count || emit_rows(rows->task, &full);
}

bool row_buffer_make_room(RowBuffer *rows, size_t text_size)
{
    /* Growing moves the strings, so it waits until no row points to them. */
    return row_buffer_flush(rows) &&
           buffer_reserve(rows->text, MAX(text_size, TEXT_BYTES), rows->task->error);
}
