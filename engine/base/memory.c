#include "engine/base/memory.h"

#include <errno.h>
#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* Small enough that an arena per split costs nothing, large enough to amortise malloc. */
enum { BLOCK_SIZE = 8 * KIB };

/* Keeps size arithmetic far from overflow. */
#define LARGEST_ALLOCATION ((size_t)1 << 46)

typedef struct ArenaBlock {
    struct ArenaBlock *next;
    size_t used, capacity;
    alignas(max_align_t) uint8_t data[];
} ArenaBlock;

typedef struct ArenaCleanup {
    struct ArenaCleanup *next;
    void (*release)(void *);
    void *object;
} ArenaCleanup;

static void *out_of_memory(size_t size, Error *error)
{
    error_set_system(error, ENOMEM, "cannot get %zu bytes of memory", size);
    return NULL;
}

void *allocate(size_t count, size_t size, Error *error)
{
    void *memory = calloc(MAX(count, 1), MAX(size, 1));
    return memory ? memory : out_of_memory(count * size, error);
}

static ArenaBlock *add_block(Arena *arena, size_t size, Error *error)
{
    size_t capacity = MAX(size, BLOCK_SIZE);
    ArenaBlock *block = allocate(1, sizeof *block + capacity + PADDING, error);
    if (!block)
        return NULL;
    block->capacity = capacity;
    arena->bytes += sizeof *block + capacity + PADDING;
    /* A block that is born full goes second, so that the first one's room is still used. */
    ArenaBlock **link = arena->blocks && size >= BLOCK_SIZE ? &arena->blocks->next : &arena->blocks;
    block->next = *link;
    *link = block;
    return block;
}

void *arena_array(Arena *arena, size_t count, size_t size, Error *error)
{
    if (size && count > LARGEST_ALLOCATION / size)
        return out_of_memory(SIZE_MAX, error);
    size_t bytes = round_up(count * size, alignof(max_align_t));
    ArenaBlock *block = arena->blocks;
    if (!block || block->capacity - block->used < bytes)
        block = add_block(arena, bytes, error);
    if (!block)
        return NULL;
    block->used += bytes;
    return block->data + block->used - bytes;
}

char *arena_copy(Arena *arena, Bytes bytes, Error *error)
{
    char *copy = arena_array(arena, bytes.size + 1, 1, error);
    if (copy && bytes.size)
        memcpy(copy, bytes.data, bytes.size);
    return copy;
}

static PRINTF_LIKE(1, 0) size_t formatted_size(const char *format, va_list arguments)
{
    va_list copy;
    va_copy(copy, arguments);
    int size = vsnprintf(NULL, 0, format, copy);
    va_end(copy);
    return size < 0 ? LARGEST_ALLOCATION + 1 : (size_t)size;
}

char *arena_printf(Arena *arena, Error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = formatted_size(format, arguments);
    char *text = arena_array(arena, size + 1, 1, error);
    if (text)
        vsnprintf(text, size + 1, format, arguments);
    va_end(arguments);
    return text;
}

bool arena_defer(Arena *arena, void (*release)(void *), void *object, Error *error)
{
    ArenaCleanup *cleanup = ARENA_NEW(arena, ArenaCleanup, error);
    if (!cleanup) {
        release(object);
        return false;
    }
    *cleanup = (ArenaCleanup){arena->cleanups, release, object};
    arena->cleanups = cleanup;
    return true;
}

void arena_free(Arena *arena)
{
    for (ArenaCleanup *cleanup = arena->cleanups; cleanup; cleanup = cleanup->next)
        cleanup->release(cleanup->object);
    for (ArenaBlock *block = arena->blocks, *next; block; block = next) {
        next = block->next;
        free(block);
    }
    *arena = (Arena){0};
}

bool buffer_grow(Buffer *buffer, size_t more, Error *error)
{
    size_t capacity = MAX(buffer->size + more + 1, MAX(2 * buffer->capacity, 192));
    uint8_t *data = more > LARGEST_ALLOCATION ? NULL : realloc(buffer->data, capacity + PADDING);
    if (!data) {
        out_of_memory(capacity, error);
        return false;
    }
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

bool buffer_printf(Buffer *buffer, Error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = formatted_size(format, arguments);
    bool ok = buffer_reserve(buffer, size, error);
    if (ok) {
        vsnprintf((char *)buffer->data + buffer->size, size + 1, format, arguments);
        buffer->size += size;
    }
    va_end(arguments);
    return ok;
}

void buffer_free(Buffer *buffer)
{
    free(buffer->data);
    *buffer = (Buffer){0};
}

static void release_buffer(void *buffer)
{
    buffer_free(buffer);
}

Buffer *arena_buffer(Arena *arena, Error *error)
{
    Buffer *buffer = ARENA_NEW(arena, Buffer, error);
    return buffer && arena_defer(arena, release_buffer, buffer, error) ? buffer : NULL;
}
