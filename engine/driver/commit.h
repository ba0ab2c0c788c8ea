/* The output folder, which appears whole or not at all.
 *
 * Parts are written into a hidden sibling, .NAME.minimr-XXXXXXXX, which one rename turns into
 * NAME or swaps with it. A run holds a lock on its sibling for as long as it lives, so the next
 * run can tell what a killed one left from what a live one is writing. Used by one thread. */
#pragma once

#include "engine/driver/plan.h"

typedef struct OutputFolder {
    const Plan *plan;
    Arena arena;
    const char *parent, *target;
    const char *staging; /* where the parts go; NULL until it exists */
    File lock;
} OutputFolder;

/* Refuses a folder that exists, unless plan->overwrite may replace it, clears what killed runs
 * left, and makes the staging folder. Close the folder even if this fails. */
MUST_CHECK bool output_folder_open(OutputFolder *folder, const Plan *plan, Error *error);

/* Adds _SUCCESS and puts the folder in place, on disk. The parts have been synced. */
MUST_CHECK bool output_folder_commit(OutputFolder *folder, Error *error);

/* Removes whatever is at the staging name: an unfinished result, or the one that was replaced.
 * Accepts a folder that is all zeros. */
void output_folder_close(OutputFolder *folder);
