#include "engine/shuffle/ranges.h"

#include <stdlib.h>

typedef struct Sample {
    const Bound *bound;
    uint64_t bytes; /* that it stands for */
} Sample;

static int compare_samples(const void *a, const void *b)
{
    return bound_compare(((const Sample *)a)->bound, ((const Sample *)b)->bound);
}

static Sample *sorted_samples(const RunList *list, size_t *count, uint64_t *bytes, Error *error)
{
    const SortedRun *runs = runs_of(list);
    size_t marks = 0;
    for (size_t i = 0; i < runs_count(list); i++)
        marks += runs[i].mark_count;
    Sample *samples = allocate(marks, sizeof *samples, error);
    if (!samples)
        return NULL;
    for (size_t i = 0; i < runs_count(list); i++) {
        for (size_t j = 0; j < runs[i].mark_count; j++) {
            samples[*count] = (Sample){&runs[i].marks[j].bound, runs[i].bytes / runs[i].mark_count};
            *bytes += samples[(*count)++].bytes;
        }
    }
    qsort(samples, marks, sizeof *samples, compare_samples);
    return samples;
}

static KeyRange *last_range(const Buffer *ranges)
{
    return (KeyRange *)(ranges->data + ranges->size) - 1;
}

static bool add_range(Buffer *ranges, KeyRange range, Error *error)
{
    return buffer_append(ranges, &range, sizeof range, error);
}

/* Starts every part up to `part`. Those that get no records still get a range, and so a file. */
static bool start_parts(Buffer *ranges, RangeGoal goal, size_t part, Bound from, Error *error)
{
    for (uint32_t next = last_range(ranges)->part + 1; next <= part; next++) {
        KeyRange range = {goal.partitioned ? (Bound){.part = (uint16_t)next} : from, next};
        if (!add_range(ranges, range, error))
            return false;
    }
    return true;
}

static bool consider_cut(Buffer *ranges, RangeGoal goal, const Bound *bound, size_t part,
                         Error *error)
{
    const KeyRange *last = last_range(ranges);
    if (bound_compare(bound, &last->from) <= 0)
        return true;
    if (part > last->part)
        return start_parts(ranges, goal, part, *bound, error);
    return goal.whole_parts || last->bytes < goal.bytes ||
           add_range(ranges, (KeyRange){*bound, last->part, last->index + 1}, error);
}

bool cut_ranges(const RunList *runs, RangeGoal goal, Buffer *ranges, Error *error)
{
    size_t count = 0;
    uint64_t total = 0, before = 0;
    Sample *samples = sorted_samples(runs, &count, &total, error);
    bool ok = samples && add_range(ranges, (KeyRange){BOUND_FIRST}, error);
    for (size_t i = 0; ok && i < count; before += samples[i++].bytes) {
        size_t part = goal.partitioned   ? samples[i].bound->part
                      : goal.whole_parts ? 0
                                         : (size_t)((__uint128_t)before * goal.parts / total);
        ok = consider_cut(ranges, goal, samples[i].bound, part, error);
        last_range(ranges)->bytes += samples[i].bytes;
    }
    free(samples);
    return ok && start_parts(ranges, goal, goal.parts, BOUND_LAST, error);
}
