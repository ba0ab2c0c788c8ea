/* Errors.
 *
 * A function that can fail returns false or NULL and fills a caller-owned Error, so that
 * reporting a lack of memory needs none. The first failure wins: later ones, which are usually
 * its consequences, leave the Error alone. One thread uses an Error at a time.
 *
 * A message names the thing, the cause and the way out, in lower case with no final stop. */
#pragma once

#include "engine/base/bytes.h"

typedef enum ErrorKind {
    ERROR_NONE,
    ERROR_USAGE, /* the job file or the command line is wrong */
    ERROR_NO_INPUT,
    ERROR_OUTPUT_EXISTS,
    ERROR_DATA,
    ERROR_SYSTEM,
    ERROR_MEMORY,
    ERROR_USER_CODE,
    ERROR_CANCELLED,
    ERROR_CLOSED_PIPE, /* whoever read the output has gone */
} ErrorKind;

/* Starts as {0}. */
typedef struct Error {
    ErrorKind kind;
    char message[2044];
} Error;

static inline bool failed(const Error *error)
{
    return error->kind != ERROR_NONE;
}

void error_set(Error *error, ErrorKind kind, const char *format, ...) PRINTF_LIKE(3, 4);

/* Appends the system's words for the errno value `number`, and leaves that in errno. */
void error_set_system(Error *error, int number, const char *format, ...) PRINTF_LIKE(3, 4);

/* Adds text before or after the message of an Error that is set. */
void error_prepend(Error *error, const char *format, ...) PRINTF_LIKE(2, 3);
void error_append(Error *error, const char *format, ...) PRINTF_LIKE(2, 3);

static inline bool always_false(void)
{
    return false;
}

/* For `return fail(...)`. Macros, so that static analysis sees the result. */
#define fail(...) (error_set(__VA_ARGS__), always_false())
#define fail_system(...) (error_set_system(__VA_ARGS__), always_false())
