/* What the formats with named columns share: whatever a job yields is handed to them as rows.
 * Pairs are rows of two columns, and a record with no fields is a row of one, `value`. */
#pragma once

#include "engine/driver/plan.h"

/* A format's own plan embeds this first. */
typedef struct Tabular {
    Output output;
    const Result *result;
    const Column *columns;
    size_t column_count;
    bool (*write)(Writer *writer, const Rows *rows);
    Column pair_columns[2];
} Tabular;

/* Fills in `table`, with those members of its Output that take pairs and rows. */
void tabular_init(Tabular *table, const Result *result, bool (*write)(Writer *, const Rows *));

/* Whether a column's text is a BooleanWritable's true or false. */
bool tabular_is_boolean(const Tabular *table, size_t index);
