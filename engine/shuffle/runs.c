#include "engine/shuffle/runs.h"

#include <fcntl.h>
#include <stdlib.h>

enum {
    /* Each key range reads about one spacing too much of every run in a file. */
    FIRST_MARK_SPACING = 4 * KIB,
    /* In memory that costs nothing, and marks serve mainly as a sample of the keys. */
    HEAP_MARK_SPACING = 64 * KIB,
    LEAST_HEAP_MARKS = 256,
    WRITE_SIZE = 256 * KIB,
};

int bound_compare(const Bound *a, const Bound *b)
{
    return a->part != b->part ? a->part - b->part : bytes_compare(bound_key(a), bound_key(b));
}

static Mark mark_at(const KeyOrder *order, const Record *record, uint64_t position)
{
    Bytes key = record_key(record);
    size_t size = order->compare      ? 0
                  : order->group_size ? order->group_size(order->context, key)
                                      : key.size;
    Mark mark = {{.part = record->part}, position};
    mark.bound.size = (uint8_t)MIN(size, sizeof mark.bound.key);
    memcpy(mark.bound.key, key.data, mark.bound.size);
    return mark;
}

void runs_init(RunList *list, const KeyOrder *order, size_t index_memory, const char *temp_dir,
               Task *task)
{
    *list = (RunList){.task = task,
                      .order = order,
                      .temp_dir = temp_dir,
                      .mark_limit = MAX(index_memory / sizeof(Mark), LEAST_HEAP_MARKS),
                      .mark_spacing = FIRST_MARK_SPACING,
                      .file = FILE_CLOSED};
}

void runs_free(RunList *list)
{
    for (size_t i = 0; i < runs_count(list); i++)
        free(runs_of(list)[i].marks);
    free(list->writing.marks);
    list->writing.marks = NULL;
    buffer_free(&list->runs);
    buffer_free(&list->unwritten);
    file_release(&list->file);
}

SortedRun run_in_heap(const Heap *heap, const Locator *locators)
{
    return (SortedRun){.heap_base = heap->base,
                       .locators = locators,
                       .end = heap->count,
                       .bytes = heap->used - HEAP_START};
}

bool runs_keep(RunList *list, SortedRun run)
{
    size_t wanted = MAX(run.bytes / HEAP_MARK_SPACING, LEAST_HEAP_MARKS);
    run.mark_count = MIN(wanted, MIN(list->mark_limit, run.end));
    if (!buffer_reserve(&list->runs, sizeof run, list->task->error))
        return false;
    run.marks = allocate(run.mark_count, sizeof(Mark), list->task->error);
    if (!run.marks)
        return false;
    for (size_t i = 0; i < run.mark_count; i++) {
        size_t index = i * run.end / run.mark_count;
        const Record *record = heap_record(run.heap_base, run.locators[index]);
        run.marks[i] = mark_at(list->order, record, index);
    }
    runs_of(list)[runs_count(list)] = run;
    list->runs.size += sizeof run;
    return true;
}

static bool drop_every_other_mark(SortedRun *run, Error *error)
{
    size_t count = (run->mark_count + 1) / 2;
    Mark *marks = allocate(count, sizeof *marks, error);
    if (!marks)
        return false;
    for (size_t i = 0; i < count; i++)
        marks[i] = run->marks[2 * i];
    free(run->marks);
    run->marks = marks;
    run->mark_count = count;
    return true;
}

/* Keeps the index within its memory however much is spilled. A run's first mark always stays. */
static bool make_room_for_marks(RunList *list, uint64_t bytes)
{
    for (;; list->mark_spacing *= 2) {
        size_t marks = bytes / list->mark_spacing;
        for (size_t i = 0; i < runs_count(list); i++)
            marks += runs_of(list)[i].mark_count - 1;
        if (marks <= list->mark_limit)
            return true;
        for (size_t i = 0; i < runs_count(list); i++)
            if (!drop_every_other_mark(&runs_of(list)[i], list->task->error))
                return false;
    }
}

bool runs_begin(RunList *list, uint64_t bytes)
{
    Error *error = list->task->error;
    if (list->file.fd < 0 && !file_open_temporary(&list->file, list->temp_dir, error))
        return false;
    if (!make_room_for_marks(list, bytes) ||
        !buffer_reserve(&list->runs, sizeof(SortedRun), error) ||
        !buffer_reserve(&list->unwritten, WRITE_SIZE, error))
        return false;
    list->writing = (SortedRun){&list->file, .start = list->file_size, .end = list->file_size};
    list->writing.marks = allocate(bytes / list->mark_spacing + 1, sizeof(Mark), error);
    return list->writing.marks;
}

static bool write_out(RunList *list, Bytes bytes)
{
    list->file_size += bytes.size;
    list->task->counters[COUNTER_SPILLED_BYTES] += bytes.size;
    return file_write_at(&list->file, bytes, list->file_size - bytes.size, list->task->error);
}

static bool flush(RunList *list)
{
    Bytes bytes = buffer_bytes(&list->unwritten);
    list->unwritten.size = 0;
    return write_out(list, bytes);
}

/* Writes end on multiples of WRITE_SIZE, which spares the page cache partial pages. */
static bool write_bytes(RunList *list, Bytes bytes)
{
    Buffer *unwritten = &list->unwritten;
    for (;;) {
        size_t room = WRITE_SIZE - list->file_size % WRITE_SIZE - unwritten->size;
        size_t size = MIN(room, bytes.size);
        memcpy(unwritten->data + unwritten->size, bytes.data, size);
        unwritten->size += size;
        if (LIKELY(size < room))
            return true;
        if (!flush(list))
            return false;
        bytes = bytes_from(bytes, size);
    }
}

bool runs_write(RunList *list, const Record *const *records, size_t count)
{
    SortedRun *run = &list->writing;
    for (size_t i = 0; i < count; i++) {
        size_t size = record_size(records[i]);
        if (run->bytes >= run->mark_count * list->mark_spacing)
            run->marks[run->mark_count++] = mark_at(list->order, records[i], run->end);
        run->bytes += size;
        run->end += size;
        run->largest_record = MAX(run->largest_record, size);
        if (!write_bytes(list, (Bytes){(const uint8_t *)records[i], size}))
            return false;
    }
    list->task->counters[COUNTER_SPILLED_RECORDS] += count;
    return true;
}

bool runs_end(RunList *list, size_t index, size_t replaced)
{
    if (!flush(list))
        return false;
    SortedRun *runs = runs_of(list);
    size_t after = runs_count(list) - index - replaced;
    for (SortedRun *old = runs + index; old < runs + index + replaced; old++) {
        free(old->marks);
        /* Gives the disk space back early, where the file system can. */
        fallocate(old->file->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)old->start,
                  (off_t)old->bytes);
    }
    memmove(runs + index + 1, runs + index + replaced, after * sizeof *runs);
    runs[index] = list->writing;
    list->writing.marks = NULL;
    list->runs.size = (index + 1 + after) * sizeof *runs;
    return true;
}

bool runs_take(RunList *list, RunList *other)
{
    if (!buffer_append(&list->runs, other->runs.data, other->runs.size, list->task->error))
        return false;
    other->runs.size = 0;
    list->mark_limit += other->mark_limit;
    list->mark_spacing = MAX(list->mark_spacing, other->mark_spacing);
    return true;
}

static size_t marks_before(const SortedRun *run, const Bound *bound)
{
    size_t low = 0, high = run->mark_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (bound_compare(&run->marks[middle].bound, bound) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* A mark that is before a bound was cut from a record that is before it too: only a proper
 * prefix of the bound could mislead, and neither a full-length mark nor a group's name is one. */
void run_locate(const SortedRun *run, const Bound *from, const Bound *to, uint64_t *start,
                uint64_t *end)
{
    size_t first = marks_before(run, from), last = marks_before(run, to);
    *start = first ? run->marks[first - 1].position : run->start;
    *end = last < run->mark_count ? run->marks[last].position : run->end;
}
