/* Self-contained HTML pages with inline SVG: no script, and nothing fetched. */
#pragma once

#include "cli/document.h"
#include "engine/base/text.h"
#include "engine/driver/run.h"

/* Charts are drawn in these units and scale with the window. */
enum { CHART_WIDTH = 960, CHART_MARGIN = 24, AXIS_HEIGHT = 24 };

/* The blocks that a page's timelines share, which keeps it near 1 MB however many tasks ran. */
enum { PAGE_BLOCKS = 8000 };

/* One run. */
typedef struct Timeline {
    const TaskRecord *tasks; /* by worker, then by time */
    size_t task_count, workers;
    double planning_seconds, run_seconds;
} Timeline;

static inline double task_seconds(const TaskRecord *task)
{
    return task->end - task->start;
}

/* The part of the workers' time, from 0 to 1, that went into tasks. */
double timeline_busy(const Timeline *timeline);
double timeline_longest_task(const Timeline *timeline);

/* "850 us", "12.3 ms", "4.56 s". */
ShortText duration_text(double seconds);

void page_begin(FILE *out, const char *kind, const char *job_name);
void page_end(FILE *out);

void chart_begin(FILE *out, double height, const char *description);
void chart_end(FILE *out);

/* A round distance between the marks of an axis that runs from 0 to `most`. */
double axis_step(double most);

/* Marks `seconds` from `left` to `right`, with grid lines above `bottom` and labels below. */
void draw_time_axis(FILE *out, double left, double right, double bottom, double seconds);

void draw_timeline_legend(FILE *out);

/* A lane for each worker and a block for each task, on an axis of `axis_seconds`. Tasks too short
 * to see, or to draw in about `most_blocks` blocks, are merged with their neighbours. */
void draw_timeline(FILE *out, const Timeline *timeline, double axis_seconds, size_t most_blocks);
