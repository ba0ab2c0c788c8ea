/* Word count as a plug-in:
 *
 *   cc -O2 -shared -fPIC -o wordcount.so wordcount.c $(pkg-config --cflags --libs minimr)
 *   minimr run wordcount.json */
#include <minimr.h>

static const bool is_blank[256] = {[' '] = 1, ['\t'] = 1, ['\n'] = 1, ['\r'] = 1, ['\f'] = 1};

static void map(mr_context *context, mr_value offset, mr_value line)
{
    for (size_t at = 0, start = 0; at <= line.size;) {
        /* Listing blanks first spares the processor a wrong guess at the end of each word. */
        size_t blanks[256], count = 0;
        for (; at < line.size && count < 255; at++) {
            blanks[count] = at;
            count += is_blank[(unsigned char)line.data[at]] ? 1 : 0;
        }
        if (at == line.size)
            blanks[count++] = at++;
        for (size_t i = 0; i < count; start = blanks[i++] + 1)
            if (blanks[i] > start)
                mr_emit(context, mr_text(line.data + start, blanks[i] - start), mr_integer(1));
    }
}

const mr_job mr_plugin_job = {
    .version = MR_API_VERSION,
    .map = map,
    .map_output = {MR_TEXT, MR_INTEGER},
    .fold = MR_SUM,
};
