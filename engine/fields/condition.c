#include "engine/fields/condition.h"

#include <math.h>

int values_compare(ValueKind kind, const Value *a, const Value *b)
{
    if (kind == VALUE_NUMBER)
        return (a->number > b->number) - (a->number < b->number);
    if (kind != VALUE_FLOAT)
        return bytes_compare(a->bytes, b->bytes);
    if (isnan(a->real) || isnan(b->real))
        return !!isnan(a->real) - !!isnan(b->real);
    return (a->real > b->real) - (a->real < b->real);
}

static bool is_listed(const Condition *condition, const Value *value)
{
    for (size_t low = 0, high = condition->value_count; low < high;) {
        size_t middle = (low + high) / 2;
        int order = values_compare(condition->column.kind, value, &condition->values[middle]);
        if (!order)
            return true;
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return false;
}

/* The commonest condition of all: a code of up to 8 bytes, compared as one word. */
static void test_code(Bytes code, bool wanted, Vector vector, size_t count, bool *restrict fails)
{
    uint64_t mask = key_head_mask(code.size).first, word = load_le64(code.data) & mask;
    for (size_t i = 0; i < count; i++) {
        Bytes text = vector.values[i].bytes;
        if (UNLIKELY(vector.nulls[i]))
            fails[i] = true;
        else
            fails[i] |=
                !((text.size ^ code.size) | ((load_le64(text.data) & mask) ^ word)) != wanted;
    }
}

static void test_membership(const Condition *condition, Vector vector, size_t count, bool *fails)
{
    bool wanted = condition->test == TEST_EQUAL || condition->test == TEST_IN;
    bool is_string = condition->column.kind == VALUE_TEXT || condition->column.kind == VALUE_BYTES;
    if (is_string && condition->value_count == 1 && condition->values->bytes.size <= 8) {
        test_code(condition->values->bytes, wanted, vector, count, fails);
        return;
    }
    for (size_t i = 0; i < count; i++)
        fails[i] |= vector.nulls[i] || is_listed(condition, &vector.values[i]) != wanted;
}

static void test_order(const Condition *condition, Vector vector, size_t count, bool *fails)
{
    /* Each test is `value < limit` or `value <= limit`, or the opposite of one. */
    bool wanted = condition->test <= TEST_AT_MOST;
    bool inclusive = condition->test == TEST_AT_MOST || condition->test == TEST_GREATER;
    ValueKind kind = condition->column.kind;
    if (kind == VALUE_NUMBER) {
        Int128 limit = condition->values->number + inclusive;
        for (size_t i = 0; i < count; i++)
            fails[i] |= vector.nulls[i] | ((vector.values[i].number < limit) != wanted);
        return;
    }
    for (size_t i = 0; i < count; i++)
        fails[i] |= vector.nulls[i] || (values_compare(kind, &vector.values[i], condition->values) <
                                        inclusive) != wanted;
}

static bool test_pattern(const Condition *condition, Vector vector, size_t count, bool *fails,
                         pcre2_match_data *match, Error *error)
{
    for (size_t i = 0; i < count; i++) {
        Bytes text = vector.values[i].bytes;
        int result = vector.nulls[i]
                         ? PCRE2_ERROR_NOMATCH
                         : pcre2_match(condition->pattern, text.data, text.size, 0, 0, match, NULL);
        fails[i] |= result < 0;
        if (result < PCRE2_ERROR_NOMATCH)
            return fail(error, ERROR_DATA, "cannot match %s: %s; simplify the pattern",
                        condition->column.name, pattern_reason(result).text);
    }
    return true;
}

bool condition_test(const Condition *condition, Vector vector, size_t count, bool *fails,
                    pcre2_match_data *match, Error *error)
{
    switch (condition->test) {
    case TEST_MATCHES:
        return test_pattern(condition, vector, count, fails, match, error);
    case TEST_IS_NULL:
    case TEST_NOT_NULL:
        for (size_t i = 0; i < count; i++)
            fails[i] |= vector.nulls[i] != (condition->test == TEST_IS_NULL);
        break;
    case TEST_LESS:
    case TEST_AT_MOST:
    case TEST_GREATER:
    case TEST_AT_LEAST:
        test_order(condition, vector, count, fails);
        break;
    default:
        test_membership(condition, vector, count, fails);
    }
    return true;
}
