/* A child's standard error: `reporter:` lines become counters and the status, and the rest goes
 * to the log and is remembered for an error message. Used by one thread. */
#pragma once

#include "engine/task.h"

/* A longer line is logged in pieces, and is never a reporter line. */
enum { REPORTER_LINE_MAX = 4 * KIB };

typedef struct Reporter {
    Task *task;
    Bytes prefix;
    File log; /* closed if there is none */

    /* Private; start as zeros. */
    size_t line_size, tail_size;
    bool in_long_line;
    char status[120];
    char line[REPORTER_LINE_MAX + 1];
    char tail[800];
} Reporter;

MUST_CHECK bool reporter_take(Reporter *reporter, Bytes bytes);

/* Takes a last line that has no line end. */
MUST_CHECK bool reporter_finish(Reporter *reporter);

/* Appends the last status and the end of the text to the task's error. */
void reporter_explain(const Reporter *reporter);

/* Reads what Java's Long.parseLong does: a sign, digits and nothing else. */
MUST_CHECK bool parse_java_long(Bytes text, int64_t *number);
