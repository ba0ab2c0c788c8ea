/* Cutting bytes into lines. Thread-safe. */
#pragma once

#include "engine/base/bytes.h"

typedef struct LineCut {
    Bytes text;        /* padded, and starts at the start of a line */
    bool is_last;      /* nothing follows it, so a line needs no end */
    Bytes delimiter;   /* empty for LF, CR and CRLF */
    size_t last_start; /* leave the lines that begin after this offset */
    size_t most;       /* lines to cut; at least 1 */
    bool use_avx2;
} LineCut;

/* Fills `lines`, without their ends, and returns how many. *size is the bytes that they take up. */
size_t cut_lines(const LineCut *cut, Bytes *lines, size_t *size);
