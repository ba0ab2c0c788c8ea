/* An inverted index: each word, and the files that hold it. Shows options, counters and a
 * reducer. Build it like wordcount.c. */
#include <minimr.h>

#include <ctype.h>
#include <stdlib.h>

typedef struct Settings {
    int64_t min_length;
} Settings;

static void *configure(mr_context *context)
{
    Settings *settings = mr_alloc(context, sizeof *settings);
    if (settings)
        settings->min_length = mr_option_integer(context, "min_length", 1);
    return settings;
}

/* A byte past ASCII counts as a letter, which keeps UTF-8 words whole. */
static bool is_letter(unsigned char byte)
{
    return byte > 127 || isalnum(byte);
}

static void map(mr_context *context, mr_value offset, mr_value line)
{
    const Settings *settings = mr_settings(context);
    const char *path = mr_input_path(context);
    mr_value file = mr_string(path ? path : "");
    for (size_t at = 0; at < line.size; at++) {
        size_t start = at;
        while (at < line.size && is_letter(line.data[at]))
            at++;
        if (at == start)
            continue;
        if ((int64_t)(at - start) >= settings->min_length)
            mr_emit(context, mr_text(line.data + start, at - start), file);
        else
            mr_count(context, "index", "short words", 1);
    }
}

static void reduce(mr_context *context, mr_value word, mr_group *files)
{
    char *list = NULL;
    size_t size = 0, last = 0; /* the list's last file starts at `last` and ends with a comma */
    for (mr_value file; mr_next_value(files, &file);) {
        /* Values come in input order, so the repeats of a file are neighbours. */
        if (list && !mr_compare(file, mr_text(list + last, size - last - 1)))
            continue;
        char *longer = realloc(list, size + file.size + 1);
        if (!longer) {
            mr_fail(context, "no memory for the list of files");
            break;
        }
        list = longer;
        last = size;
        memcpy(list + last, file.data, file.size);
        size += file.size;
        list[size++] = ',';
    }
    if (list)
        mr_emit(context, word, mr_text(list, size - 1));
    free(list);
}

const mr_job mr_plugin_job = {
    .version = MR_API_VERSION,
    .options = (const char *const[]){"min_length", NULL},
    .configure = configure,
    .map = map,
    .map_output = {MR_TEXT, MR_TEXT},
    .reduce = reduce,
    .reduce_output = {MR_TEXT, MR_TEXT},
};
