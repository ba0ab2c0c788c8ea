/* A program with a job of its own: how many lines of a file have each length.
 *
 *   cc -o embed embed.c $(pkg-config --cflags --libs minimr)
 *   ./embed data/harbour.txt */
#include <minimr.h>

#include <inttypes.h>
#include <stdio.h>

static void map(mr_context *context, mr_value offset, mr_value line)
{
    mr_emit(context, mr_integer(line.size), mr_integer(1));
}

static const mr_job line_lengths = {
    .version = MR_API_VERSION,
    .map = map,
    .map_output = {MR_INTEGER, MR_INTEGER},
    .fold = MR_SUM,
};

int main(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "usage: embed FILE\n");
        return 2;
    }
    mr_engine *engine = mr_engine_new();
    if (!engine)
        return 1;
    bool failed = mr_add_job(engine, "lengths", &line_lengths, NULL) ||
                  mr_set(engine, "input.paths", argv[1]) ||
                  mr_run_json(engine, "{\"input\": {}, \"job\": {\"type\": \"lengths\"}}");
    if (failed)
        fprintf(stderr, "embed: %s\n", mr_error(engine));
    else
        fprintf(stderr, "%" PRId64 " lines\n", mr_counter(engine, NULL, "MAP_INPUT_RECORDS"));
    mr_engine_free(engine);
    return failed;
}
