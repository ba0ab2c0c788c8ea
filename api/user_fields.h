/* The declared fields that a job has asked for, and their values as mr_values. */
#pragma once

#include "api/context.h"
#include "engine/fields/scan.h"

typedef struct FieldUse {
    mr_type type;
    int scale;
    size_t *columns; /* for each input, the index in its Scan; SIZE_MAX if it lacks the field */
} FieldUse;

/* Starts as {plan}, and is read-only once the job is configured. */
typedef struct FieldUses {
    const Plan *plan;
    Scan **scans; /* for each input */
    Buffer *uses; /* of FieldUse */
    size_t count;
} FieldUses;

/* One worker's view of them. The caller moves it from row to row. */
typedef struct FieldCursor {
    const FieldUses *fields;
    Scanner **scanners; /* for each input, made when first needed */
    Buffer **texts;     /* for each use: its value as text */
    const Rows *rows;
    size_t row;
} FieldCursor;

MUST_CHECK bool field_cursor_init(FieldCursor *cursor, const FieldUses *fields, Task *task);

/* NULL if the job uses no field of this input, or on failure. */
Scanner *field_cursor_scanner(FieldCursor *cursor, const Input *input, Task *task);

/* What mr_field returns. */
mr_value field_cursor_value(FieldCursor *cursor, size_t field, mr_context *context);
