#include "engine/base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

static PRINTF_LIKE(2, 0) void append(Error *error, const char *format, va_list arguments)
{
    size_t used = strlen(error->message);
    vsnprintf(error->message + used, sizeof error->message - used, format, arguments);
}

static PRINTF_LIKE(3, 0) void set(Error *error, ErrorKind kind, const char *format,
                                  va_list arguments)
{
    error->kind = kind;
    error->message[0] = '\0';
    append(error, format, arguments);
}

void error_set(Error *error, ErrorKind kind, const char *format, ...)
{
    if (failed(error))
        return;
    va_list arguments;
    va_start(arguments, format);
    set(error, kind, format, arguments);
    va_end(arguments);
}

static const char *way_out(int number)
{
    switch (number) {
    case ENOSPC:
    case EDQUOT:
        return "; free some space or choose another folder";
    case EFBIG:
        return "; raise the file size limit (ulimit -f)";
    case EMFILE:
        return "; raise the limit on open files (ulimit -n) or use fewer threads";
    case ENOMEM:
    case EAGAIN:
        return "; lower --memory or -j to what the machine has free";
    default:
        return "";
    }
}

void error_set_system(Error *error, int number, const char *format, ...)
{
    if (failed(error))
        return;
    ErrorKind kind = number == ENOMEM  ? ERROR_MEMORY
                     : number == EPIPE ? ERROR_CLOSED_PIPE
                                       : ERROR_SYSTEM;
    va_list arguments;
    va_start(arguments, format);
    set(error, kind, format, arguments);
    va_end(arguments);
    char reason[128];
    error_append(error, ": %s%s", strerror_r(number, reason, sizeof reason), way_out(number));
    errno = number;
}

void error_prepend(Error *error, const char *format, ...)
{
    Error before = *error;
    va_list arguments;
    va_start(arguments, format);
    set(error, before.kind, format, arguments);
    va_end(arguments);
    error_append(error, "%s", before.message);
}

void error_append(Error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    append(error, format, arguments);
    va_end(arguments);
}
