#include "cli/document.h"

#include "engine/driver/rejects.h"
#include "engine/io/folder.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utf8proc.h>

enum { REPLACEMENT_CHARACTER = 0xfffd };

static bool lists_bad_records(const Plan *plan, const char *path)
{
    for (size_t i = 0; i < plan->input_count; i++) {
        const RejectPolicy *policy = plan->inputs[i]->rejects;
        if (policy && policy->path &&
            (!strcmp(path, policy->path) || path_is_within(path, policy->path)))
            return true;
    }
    return false;
}

/* A document is written last, so what would stop it is better found before the work is done. */
static bool check_writable(const char *flag, const char *path, Error *error)
{
    struct stat status;
    if (!stat(path, &status) && S_ISDIR(status.st_mode))
        return fail(error, ERROR_USAGE, "%s %s is a folder; name a file", flag, path);
    char copy[PATH_MAX + 1];
    snprintf(copy, sizeof copy, "%s", path);
    /* The nearest folder that exists decides, since those below it are made. */
    for (char *place = copy; access(place, W_OK); place = dirname(place))
        if (errno != ENOENT || !strcmp(place, "."))
            return fail(error, ERROR_USAGE, "%s %s cannot be written: %s; choose another place",
                        flag, path, strerror(errno));
    return true;
}

bool document_check_path(const char *flag, const char *path, const PlanRequest *request,
                         const Plan *plan, Error *error)
{
    if (!path)
        return true;
    bool is_job_file = request->job_path && path_is_within(path, request->job_path);
    const char *what = is_job_file                     ? "the job file"
                       : plan_reads_file(plan, path)   ? "an input"
                       : lists_bad_records(plan, path) ? "bad_records.path"
                                                       : NULL;
    if (what)
        return fail(error, ERROR_USAGE, "%s would overwrite %s, which is %s; choose another name",
                    flag, path, what);
    return check_writable(flag, path, error);
}

FILE *document_open(const char *path, Error *error)
{
    char copy[PATH_MAX + 1];
    snprintf(copy, sizeof copy, "%s", path);
    if (!folder_make(dirname(copy), error))
        return NULL;
    FILE *out = fopen(path, "we");
    if (!out)
        error_set_system(error, errno, "cannot create %s", path);
    return out;
}

bool document_close(FILE *out, const char *path, Error *error)
{
    bool written = !ferror(out);
    return (!fclose(out) && written) || fail_system(error, errno, "cannot write %s", path);
}

static bool is_control(int32_t character)
{
    return character < ' ' || (character >= 0x7f && character < 0xa0);
}

/* `escape` prints a character that must not appear as it is, and returns whether it did. */
static void print_escaped(FILE *out, Bytes text, bool (*escape)(FILE *out, int32_t character))
{
    while (text.size) {
        int32_t character;
        utf8proc_ssize_t size = utf8proc_iterate(text.data, text.size, &character);
        if (size < 0)
            fputs("\uFFFD", out);
        else if (!escape(out, character))
            fwrite(text.data, 1, size, out);
        text = bytes_from(text, MAX(size, 1));
    }
}

static bool escape_for_json(FILE *out, int32_t character)
{
    if (character == '"' || character == '\\')
        return fprintf(out, "\\%c", character);
    return is_control(character) && fprintf(out, "\\u%04x", character);
}

static bool escape_for_html(FILE *out, int32_t character)
{
    if (is_control(character))
        return fprintf(out, "&#%d;", REPLACEMENT_CHARACTER);
    return character < 0x80 && strchr("&<>\"'", character) && fprintf(out, "&#%d;", character);
}

static bool escape_for_terminal(FILE *out, int32_t character)
{
    return is_control(character) && fprintf(out, "\\x%02x", character);
}

void print_json_string(FILE *out, Bytes text)
{
    fputc('"', out);
    print_escaped(out, text, escape_for_json);
    fputc('"', out);
}

void print_html_text(FILE *out, const char *text)
{
    print_escaped(out, bytes_of(text), escape_for_html);
}

void print_terminal_text(FILE *out, Bytes text)
{
    print_escaped(out, text, escape_for_terminal);
}
