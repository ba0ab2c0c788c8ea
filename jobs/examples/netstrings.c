/* An InputFormat for netstrings, such as "5:hello,": a length, a colon, that many bytes of any
 * kind, and a comma. Line ends between them are skipped. Build it like wordcount.c. */
#include <minimr.h>

enum { MAX_DIGITS = 9 };

static bool next(mr_context *context, mr_value *key, mr_value *value)
{
    mr_value ahead;
    while ((ahead = mr_peek(context, MAX_DIGITS + 1)).size &&
           (ahead.data[0] == '\n' || ahead.data[0] == '\r'))
        mr_skip(context, 1);
    if (!ahead.size)
        return false;

    size_t digits = 0, length = 0;
    while (digits < ahead.size && digits < MAX_DIGITS && ahead.data[digits] >= '0' &&
           ahead.data[digits] <= '9')
        length = 10 * length + (ahead.data[digits++] - '0');
    size_t size = digits + 1 + length + 1;
    ahead = mr_peek(context, size);
    if (!digits || ahead.size < size || ahead.data[digits] != ':' || ahead.data[size - 1] != ',') {
        mr_fail(context, "not a whole netstring, such as \"5:hello,\"");
        return false;
    }
    *key = mr_integer((int64_t)mr_offset(context));
    *value = mr_text(ahead.data + digits + 1, length);
    mr_skip(context, size);
    return true;
}

const mr_input_format mr_plugin_input_format = {
    .version = MR_API_VERSION,
    .next = next,
    .output = {MR_INTEGER, MR_TEXT},
};
