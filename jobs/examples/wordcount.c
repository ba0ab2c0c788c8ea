/* Word count as a plug-in:
 *
 *   cc -O2 -shared -fPIC -o wordcount.so wordcount.c $(pkg-config --cflags --libs minimr)
 *   minimr run wordcount.json */
#include <minimr.h>

static const bool is_blank[256] = {[' '] = 1, ['\t'] = 1, ['\n'] = 1, ['\r'] = 1, ['\f'] = 1};

static void map(mr_context *context, mr_value offset, mr_value line)
{
    const char *at = line.data, *end = at + line.size;
    while (at < end) {
        const char *word = at;
        while (at < end && !is_blank[(unsigned char)*at])
            at++;
        if (at > word)
            mr_emit(context, mr_text(word, at - word), mr_integer(1));
        at += at < end;
    }
}

const mr_job mr_plugin_job = {
    .version = MR_API_VERSION,
    .map = map,
    .map_output = {MR_TEXT, MR_INTEGER},
    .fold = MR_SUM,
};
