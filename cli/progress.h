/* What a run shows on standard error: a progress bar while it goes, then a summary. */
#pragma once

#include "engine/driver/run.h"

typedef struct ProgressBar {
    bool in_colour;
    bool is_drawn;
    Phase result_phase; /* from which on the result is going to the same terminal */
} ProgressBar;

/* Makes the run draw the bar, if standard error is a terminal. */
void progress_attach(ProgressBar *bar, const Plan *plan, RunControl *control);

void progress_erase(ProgressBar *bar);

void print_summary(const Plan *plan, const RunReport *report);
