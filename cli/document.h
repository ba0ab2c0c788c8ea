/* Writing JSON and HTML through stdio, so that a document of any size takes no memory. A failed
 * write shows when the stream is closed. */
#pragma once

#include "engine/driver/plan.h"

#include <stdio.h>

/* Refuses a `path`, given with `flag`, that the job reads or that cannot be written. Accepts
 * NULL. */
MUST_CHECK bool document_check_path(const char *flag, const char *path, const PlanRequest *request,
                                    const Plan *plan, Error *error);

/* Makes the folders on the way to `path`. */
MUST_CHECK FILE *document_open(const char *path, Error *error);
MUST_CHECK bool document_close(FILE *out, const char *path, Error *error);

/* Each takes any bytes, and prints U+FFFD for those that are not UTF-8. */
void print_json_string(FILE *out, Bytes text); /* with its quotes */
void print_html_text(FILE *out, const char *text);
void print_terminal_text(FILE *out, Bytes text);
