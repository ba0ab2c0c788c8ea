/* The file that --report writes. */
#pragma once

#include "engine/driver/run.h"

/* Writes a page if `path` ends in .html, and JSON otherwise. `outcome` is how the run ended. */
MUST_CHECK bool report_write(const char *path, const Plan *plan, const RunReport *report,
                             const Error *outcome, Error *error);
