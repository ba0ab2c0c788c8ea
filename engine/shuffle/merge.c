/* A tree of losers. With runs A to D at keys 5, 2, 7 and 3:
 *
 *            winner B
 *               D            each node keeps the loser of the match played there
 *            A     C
 *           A B   C D
 *
 * When B moves on, its next record plays only A and then D: log2(runs) matches. A match compares
 * two 128-bit heads (part, 13 key bytes, length) without a branch, and looks at the records only
 * when those tie. */
#include "engine/shuffle/merge.h"

enum {
    HEAD_KEY_BYTES = 13,
    KEY_GOES_ON = HEAD_KEY_BYTES + 1,
    /* Smaller reads would cost more than a further pass; larger ones gain nothing. */
    LEAST_WINDOW = 16 * KIB,
    LARGEST_WINDOW = 256 * KIB,
    OUTPUT_BYTES = 256 * KIB,
    PREFETCH_AHEAD = 16,
};

#define HEAD_ENDED (~(__uint128_t)0)

typedef struct Cursor {
    const Record *record; /* NULL once the run has ended */
    const SortedRun *run;
    uint64_t position, end; /* what is still to be loaded */
    uint8_t *window;
    size_t window_size;
    Bytes unread; /* in the window */
} Cursor;

void merge_init(Merge *merge, Task *task)
{
    *merge = (Merge){.task = task};
}

void merge_free(Merge *merge)
{
    buffer_free(&merge->state);
    buffer_free(&merge->windows);
}

size_t merge_memory_for(const SortedRun *run)
{
    return run->file ? MAX(run->largest_record, LEAST_WINDOW) : 0;
}

static inline __uint128_t head_of(uint64_t part, Bytes key)
{
    KeyHead head = key_head((Bytes){key.data, MIN(key.size, HEAD_KEY_BYTES)});
    uint64_t first = __builtin_bswap64(head.first), second = __builtin_bswap64(head.second);
    return (__uint128_t)(part << 48 | first >> 16) << 64 |
           (first << 48 | second >> 16 | MIN(key.size, KEY_GOES_ON));
}

static inline bool holds_record(Bytes bytes)
{
    return bytes.size >= sizeof(Record) && bytes.size >= record_size((const Record *)bytes.data);
}

/* Moving such a cursor overwrites the records that it has given out. */
static inline bool must_read(const Cursor *cursor)
{
    return cursor->window && !holds_record(cursor->unread) && cursor->position < cursor->end;
}

static bool read_window(Merge *merge, Cursor *cursor)
{
    size_t kept = cursor->unread.size;
    size_t size = MIN(cursor->window_size - kept, cursor->end - cursor->position);
    memmove(cursor->window, cursor->unread.data, kept);
    cursor->unread = (Bytes){cursor->window, kept + size};
    cursor->position += size;
    return file_read_at(cursor->run->file, cursor->window + kept, size, cursor->position - size,
                        merge->task->error);
}

static inline void prefetch_record(const void *record)
{
    __builtin_prefetch(record);
    __builtin_prefetch((const uint8_t *)record + 64);
    __builtin_prefetch((const uint8_t *)record + 128);
}

static inline const Record *next_record(Cursor *cursor)
{
    if (cursor->window) {
        if (!cursor->unread.size)
            return NULL;
        const Record *record = (const Record *)cursor->unread.data;
        cursor->unread = bytes_from(cursor->unread, record_size(record));
        prefetch_record(cursor->unread.data);
        return record;
    }
    if (cursor->position == cursor->end)
        return NULL;
    const SortedRun *run = cursor->run;
    size_t ahead = MIN(cursor->position + PREFETCH_AHEAD, cursor->end - 1);
    prefetch_record(heap_record(run->heap_base, run->locators[ahead]));
    return heap_record(run->heap_base, run->locators[cursor->position++]);
}

/* The cursor has no need to read. */
static inline void step(Merge *merge, size_t index)
{
    const Record *record = merge->cursors[index].record = next_record(&merge->cursors[index]);
    if (UNLIKELY(!record))
        merge->heads[index] = HEAD_ENDED;
    else if (merge->order->compare)
        merge->heads[index] = (__uint128_t)record->part << 112 | KEY_GOES_ON;
    else
        merge->heads[index] = head_of(record->part, record_key(record));
}

static bool advance(Merge *merge, size_t index)
{
    if (must_read(&merge->cursors[index]) && !read_window(merge, &merge->cursors[index]))
        return false;
    step(merge, index);
    return true;
}

static bool wins_tie(const Merge *merge, size_t a, size_t b)
{
    const Record *first = merge->cursors[a].record, *second = merge->cursors[b].record;
    if (!first)
        return false;
    if ((uint8_t)merge->heads[a] == KEY_GOES_ON) {
        const KeyOrder *order = merge->order;
        int sign = order->compare
                       ? order->compare(order->context, record_key(first), record_key(second))
                       : bytes_compare(record_key(first), record_key(second));
        if (sign)
            return sign < 0;
    }
    return (first->sequence < second->sequence) | ((first->sequence == second->sequence) & (a < b));
}

static inline bool wins(const Merge *merge, size_t a, size_t b)
{
    __uint128_t first = merge->heads[a], second = merge->heads[b];
    return UNLIKELY(first == second) ? wins_tie(merge, a, b) : first < second;
}

static uint32_t play(Merge *merge, size_t node)
{
    if (node >= merge->count)
        return (uint32_t)(node - merge->count);
    uint32_t left = play(merge, 2 * node), right = play(merge, 2 * node + 1);
    bool left_wins = wins(merge, left, right);
    merge->losers[node] = left_wins ? right : left;
    return left_wins ? left : right;
}

static inline uint32_t replay(Merge *merge, uint32_t winner)
{
    for (size_t node = (winner + merge->count) / 2; node; node /= 2) {
        uint32_t other = merge->losers[node];
        uint32_t swap = (winner ^ other) & -(uint32_t)wins(merge, other, winner);
        merge->losers[node] = other ^ swap;
        winner ^= swap;
    }
    return winner;
}

static __uint128_t bound_head(const Bound *bound)
{
    return head_of(bound->part, bound_key(bound));
}

static inline bool is_before(const Merge *merge, size_t index, const Bound *bound, __uint128_t head)
{
    if (LIKELY(merge->heads[index] != head))
        return merge->heads[index] < head;
    return bytes_compare(record_key(merge->cursors[index].record), bound_key(bound)) < 0;
}

static bool place_cursors(Merge *merge, const SortedRun *runs, const Bound *from, size_t memory)
{
    size_t least = 0, total = 0;
    for (size_t i = 0; i < merge->count; i++)
        least += merge_memory_for(&runs[i]);
    size_t extra =
        MIN((memory - MIN(memory, least)) / MAX(merge->count, 1), LARGEST_WINDOW) / 8 * 8;
    if (!buffer_reserve(&merge->windows, least ? least + extra * merge->count : 0,
                        merge->task->error))
        return false;
    for (size_t i = 0; i < merge->count; i++) {
        Cursor *cursor = &merge->cursors[i];
        *cursor = (Cursor){.run = &runs[i]};
        run_locate(&runs[i], from, &merge->to, &cursor->position, &cursor->end);
        if (!runs[i].file)
            continue;
        cursor->unread.data = cursor->window = merge->windows.data + total;
        cursor->window_size =
            MIN(merge_memory_for(&runs[i]) + extra, cursor->end - cursor->position);
        total += cursor->window_size;
    }
    return true;
}

bool merge_open(Merge *merge, const KeyOrder *order, const SortedRun *runs, size_t count,
                const Bound *from, const Bound *to, size_t memory)
{
    merge->order = order;
    merge->count = count;
    merge->to = *to;
    merge->to_head = bound_head(to);
    merge->winner_spent = false;
    if (!count)
        return true;
    size_t each = sizeof *merge->heads + sizeof *merge->cursors + sizeof *merge->losers;
    if (!buffer_reserve(&merge->state, count * each, merge->task->error))
        return false;
    merge->heads = (__uint128_t *)merge->state.data;
    merge->cursors = (Cursor *)(merge->heads + count);
    merge->losers = (uint32_t *)(merge->cursors + count);
    if (!place_cursors(merge, runs, from, memory))
        return false;

    __uint128_t from_head = bound_head(from);
    for (size_t i = 0; i < count; i++) {
        do
            if (!advance(merge, i))
                return false;
        while (is_before(merge, i, from, from_head));
    }
    merge->winner = play(merge, 1);
    return true;
}

size_t merge_next(Merge *merge, const Record **records, size_t capacity)
{
    if (!merge->count || failed(merge->task->error) || !task_continue(merge->task))
        return 0;
    uint32_t winner = merge->winner;
    if (merge->winner_spent) {
        if (!advance(merge, winner))
            return 0;
        winner = replay(merge, winner);
        merge->winner_spent = false;
    }
    size_t count = 0, bytes = 0;
    while (count < capacity && bytes < OUTPUT_BYTES &&
           is_before(merge, winner, &merge->to, merge->to_head)) {
        const Cursor *cursor = &merge->cursors[winner];
        records[count++] = cursor->record;
        bytes += (size_t)cursor->record->key_size + cursor->record->value_size;
        if (UNLIKELY(must_read(cursor))) {
            merge->winner_spent = true;
            break;
        }
        step(merge, winner);
        winner = replay(merge, winner);
    }
    merge->winner = winner;
    return count;
}
