/* The conditions of `where` and `when`: reading them, and testing a column's values. */
#pragma once

#include "engine/fields/layout.h"
#include "engine/fields/pattern.h"

typedef enum Test {
    TEST_EQUAL,
    TEST_NOT_EQUAL,
    TEST_LESS,
    TEST_AT_MOST,
    TEST_GREATER,
    TEST_AT_LEAST,
    TEST_IN,
    TEST_NOT_IN,
    TEST_MATCHES,
    TEST_IS_NULL,
    TEST_NOT_NULL,
    TEST_ANY,
} Test;

enum { MAX_CONDITION_DEPTH = 16 };

/* Read-only once read. */
typedef struct Condition Condition;
struct Condition {
    Test test;
    Condition *next; /* must hold as well */

    /* TEST_ANY: one of these must hold, with all that follow it. */
    const Condition **alternatives;
    size_t alternative_count;

    Column column;
    Place place;
    const Value *values; /* sorted */
    size_t value_count;  /* an equality with a number that the column cannot hold has none */
    const pcre2_code *pattern;
};

/* Sets the condition's column and place, or fails through `options`. */
typedef bool FindColumn(void *context, const char *name, Condition *condition, Options *options,
                        const char *key);

/* The first of an array of conditions. NULL if it is empty, or on failure: ask options_ok. */
Condition *conditions_read(json_t *array, FindColumn *find, void *context, Options *options,
                           const char *key);

/* Sets fails[i] for each value that does not pass, and clears none. Not for TEST_ANY. */
MUST_CHECK bool condition_test(const Condition *condition, Vector vector, size_t count, bool *fails,
                               pcre2_match_data *match, Error *error);

/* Orders two values of a kind. NaN comes last. */
int values_compare(ValueKind kind, const Value *a, const Value *b);

/* A JSON string or number as a value of `column`. A number that the column cannot hold is not
 * `exact`, and is rounded down. */
MUST_CHECK bool literal_value(json_t *json, const Column *column, Value *value, bool *exact,
                              Options *options, const char *key);

/* "C1C2" or "x'C1C2'" as padded bytes. */
MUST_CHECK bool literal_bytes(Bytes text, Bytes *bytes, Options *options, const char *key);
