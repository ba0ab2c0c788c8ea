/* Job files: planned, and then run on copies of the sample data. */
#include "tests/fuzz/fuzz.h"

#include "engine/io/folder.h"

#include <ctype.h>
#include <glob.h>

/* More splits or parts than this only make a run slow. */
enum { MOST_TASKS = 64 };

static void copy_samples(void)
{
    glob_t samples;
    EXPECT(!glob(SOURCE_DIR "/{conf/data/{,*/,*/*/}*.*,tests/fixtures/cobol/*.{cpy,dat}}",
                 GLOB_BRACE, NULL, &samples));
    for (size_t i = 0; i < samples.gl_pathc; i++) {
        Error error = {0};
        Buffer content = {0};
        EXPECT(file_load(samples.gl_pathv[i], MIB, &content, &error));
        write_scratch(path_name(samples.gl_pathv[i]), buffer_bytes(&content));
        buffer_free(&content);
    }
    globfree(&samples);
}

/* Paths start from the job file's folder, and only a slash or ".." leads out of it. No glob can
 * match ".." if each of its dots comes before a letter or a digit, or ends the string. */
static bool stays_in_its_folder(Bytes text)
{
    static const char escaped_dot_or_slash[] = "\\u002";
    for (size_t i = 0; i < text.size; i++) {
        uint8_t next = i + 1 < text.size ? text.data[i + 1] : '"';
        if (text.data[i] == '/' || (text.data[i] == '.' && !isalnum(next) && next != '"') ||
            bytes_start_with(bytes_from(text, i), bytes_of(escaped_dot_or_slash)))
            return false;
    }
    return true;
}

static void check_files(const Plan *plan)
{
    for (size_t i = 0; i < plan->input_count; i++) {
        const Input *input = plan->inputs[i];
        for (const InputFile *file = input->files; file < input->files + input->file_count; file++)
            EXPECT(!strcmp(file->path, "-") || path_is_within(file->path, plan->temp_dir));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static bool has_samples;
    if (!has_samples)
        copy_samples();
    has_samples = true;
    Bytes text = {data, size};
    Plan *plan = stays_in_its_folder(text) ? plan_job_file(text) : NULL;
    if (!plan)
        return 0;
    check_files(plan);
    if (plan->split_count <= MOST_TASKS && plan->reducers <= MOST_TASKS) {
        read_splits(plan, NULL, NULL);
        run_job(plan);
    }
    plan_free(plan);
    return 0;
}
