/* The kinds of sample record that `minimr gen` writes. */
#pragma once

#include "engine/base/bytes.h"

/* Starts as {seed}. The same seed gives the same records on every machine. */
typedef struct Generator {
    uint64_t state;
    uint64_t serial; /* of the next record */
} Generator;

/* Fills a record, and may scribble on the padding after it. */
typedef void MakeRecord(Generator *generator, uint8_t *record);

typedef struct SampleKind {
    const char *name;
    size_t length;
    bool has_line_end; /* within `length` */
    MakeRecord *make;
    MakeRecord *make_cheap;   /* a record that `job` has little to do for; NULL if there is none */
    const char *fields, *job; /* for the job file: JSON members, each with its comma, and a value */
} SampleKind;

/* Ends with {0}. */
extern const SampleKind sample_kinds[];
