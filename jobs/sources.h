/* The rows of all of a job's inputs, as one table.
 *
 * Each input has a Scan of its own, since layouts may differ. The scans' leading columns are
 * common: whichever input a row comes from, they have one kind and one scale, and so can go into
 * one key. Sources are read-only once the job is configured. */
#pragma once

#include "engine/driver/plan.h"
#include "engine/fields/scan.h"

typedef struct Sources {
    Scan **scans; /* by Input.index */
    size_t count;
    Column *columns; /* the common ones, wide enough for every input's values */
    size_t column_count;
} Sources;

/* These report failure through `options`, blaming `key`. */

/* For a job that cannot be map-only. */
MUST_CHECK bool require_reducers(const Plan *plan, Options *options);

/* Also reads `where` if the job has it. */
MUST_CHECK bool sources_init(Sources *sources, Options *options, const Plan *plan, bool has_where);

/* Adds the named field to every scan. */
MUST_CHECK bool sources_add(Sources *sources, Options *options, const char *key, const char *name);

/* Makes common the columns that the scans have gained since the last call, as many in each. */
MUST_CHECK bool sources_unite(Sources *sources, Options *options, const char *key);

/* The Result of a job whose rows have all of the inputs' fields: the columns from `first` on. */
Result sources_whole_rows(const Sources *sources, size_t first);

/* One worker's means of reading them. */
typedef struct SourceReader SourceReader;

/* From task->arena. */
MUST_CHECK SourceReader *source_reader_new(const Sources *sources, Task *task);

/* Passes all rows of the task's split to `map_rows`, with the index of their input. */
typedef bool MapRows(const Job *job, Task *task, size_t input, const Rows *rows);
MUST_CHECK bool source_reader_map(SourceReader *reader, const Job *job, MapRows *map_rows);
