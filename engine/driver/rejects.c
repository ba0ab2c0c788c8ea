/* Workers meet bad records in any order. Their lines go to one spool, and a list of passages
 * (lines that follow on in the input) is sorted at the end to put them in input order. */
#include "engine/driver/rejects.h"

#include "engine/base/text.h"
#include "engine/io/folder.h"
#include "engine/io/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utf8proc.h>

enum { SHOWN_BYTES = 40, SPOOL_MEMORY = 64 * KIB };

typedef struct Passage {
    uint64_t sequence, start, end;
} Passage;

/* For one policy. */
typedef struct Log {
    const RejectPolicy *policy;
    uint64_t count;
    File file;
    bool unwanted; /* this run created the file and has not filled it */
    Spool lines;
    Buffer passages;
} Log;

struct Rejects {
    pthread_mutex_t lock;
    size_t count;
    Log logs[];
};

const RejectPolicy *reject_policy_read(Options *parent)
{
    static const OptionSpec keys[] = {{"limit"}, {"path"}, {0}};
    Options options = option_object(parent, "bad_records");
    options_allow(&options, keys);
    RejectPolicy *policy = ARENA_NEW(options.arena, RejectPolicy, options.error);
    if (!policy || !options_check_keys(&options))
        return NULL;
    policy->path = option_path(&options, "path");
    if (policy->path)
        option_require(&options, "limit", "the number of bad records that may be skipped");
    policy->limit = (uint64_t)option_integer(&options, "limit", 0, 0, INT64_MAX);
    return policy;
}

static Log *find_log(Rejects *rejects, const RejectPolicy *policy)
{
    for (size_t i = 0; i < rejects->count; i++)
        if (rejects->logs[i].policy == policy)
            return &rejects->logs[i];
    return NULL;
}

static void release_rejects(void *object)
{
    Rejects *rejects = object;
    for (Log *log = rejects->logs; log < rejects->logs + rejects->count; log++) {
        if (log->unwanted)
            unlink(log->policy->path);
        file_release(&log->file);
        spool_free(&log->lines);
        buffer_free(&log->passages);
    }
}

/* Writing the file must destroy nothing, and committing the output must not destroy the file. */
static bool check_place(const Rejects *rejects, const Plan *plan, const char *path, Error *error)
{
    struct stat status;
    if (stat(path, &status) || !S_ISREG(status.st_mode))
        return true;
    if (plan_reads_file(plan, path))
        return fail(error, ERROR_USAGE, "bad_records.path %s is also an input; choose another",
                    path);
    for (const Log *log = rejects->logs; log < rejects->logs + rejects->count - 1; log++)
        if (log->policy->path && path_is_within(path, log->policy->path))
            return fail(error, ERROR_USAGE,
                        "two inputs write bad records to %s; to share a file, move bad_records to "
                        "the top of the job file",
                        path);
    return true;
}

static bool open_file(Rejects *rejects, Log *log, const Plan *plan, Arena *arena, Error *error)
{
    const char *path = log->policy->path, *parent = path_parent(arena, path, error);
    const char *inside = plan->output_path ? path_join(arena, plan->output_path, "", error) : NULL;
    if (failed(error))
        return false;
    if (inside &&
        (!strncmp(path, inside, strlen(inside)) || path_is_within(parent, plan->output_path)))
        return fail(error, ERROR_USAGE,
                    "bad_records.path %s is inside the output folder, which holds only the result; "
                    "put it beside the folder",
                    path);
    bool is_new = access(path, F_OK);
    if (!check_place(rejects, plan, path, error) || !folder_make(parent, error) ||
        !file_open(&log->file, path, O_WRONLY | O_CREAT, error))
        return false;
    log->unwanted = is_new;
    return true;
}

Rejects *rejects_open(const Plan *plan, Arena *arena, Error *error)
{
    Rejects *rejects =
        arena_array(arena, 1, sizeof *rejects + plan->input_count * sizeof(Log), error);
    if (!rejects || !arena_defer(arena, release_rejects, rejects, error))
        return NULL;
    rejects->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    for (size_t i = 0; i < plan->input_count; i++) {
        const RejectPolicy *policy = plan->inputs[i]->rejects;
        if (!policy || find_log(rejects, policy))
            continue;
        Log *log = &rejects->logs[rejects->count++];
        *log = (Log){.policy = policy, .file = FILE_CLOSED};
        spool_init(&log->lines, SPOOL_MEMORY, plan->temp_dir);
        if (policy->path && !open_file(rejects, log, plan, arena, error))
            return NULL;
    }
    return rejects;
}

static const char *source_name(const Batch *batch)
{
    const Input *input = batch->input;
    return batch->file ? file_label(batch->file) : input->name ? input->name : input->format->name;
}

static bool fail_on(const BadRecord *record, const RejectPolicy *policy, Error *error)
{
    if (failed(error))
        return false;
    const Batch *batch = record->batch;
    uint8_t hex[2 * SHOWN_BYTES + 1];
    *put_hex(hex, (Bytes){record->bytes.data, MIN(record->bytes.size, SHOWN_BYTES)}) = '\0';
    error_set(error, ERROR_DATA, "%s: bad record at %s %" PRIu64, source_name(batch),
              batch->file ? "byte" : "row", batch->positions[record->index]);
    if (record->field)
        error_append(error, ", field %s", record->field);
    error_append(error, " (x'%s%s'): %s", (const char *)hex,
                 record->bytes.size > SHOWN_BYTES ? "..." : "", record->reason);
    if (policy)
        error_append(error, "; that is more than the %" PRIu64 " that bad_records.limit allows",
                     policy->limit);
    else
        error_append(error, "; to skip such records, set bad_records.limit");
    return false;
}

/* A path need not be UTF-8, but JSON must be: a stray byte becomes U+FFFD. */
static bool add_string(Buffer *line, const char *before, const char *text, Error *error)
{
    bool ok = buffer_printf(line, error, "%s%s", before, text ? "\"" : "null");
    for (const uint8_t *at = (const uint8_t *)text; ok && at && *at;) {
        utf8proc_int32_t code;
        utf8proc_ssize_t size = utf8proc_iterate(at, -1, &code);
        if (size < 0 || code < ' ' || code == '"' || code == '\\')
            ok = buffer_printf(line, error, "\\u%04x", size < 0 ? 0xfffd : (unsigned)code);
        else
            ok = buffer_append(line, at, (size_t)size, error);
        at += MAX(size, 1);
    }
    return ok && (!text || buffer_append(line, "\"", 1, error));
}

static bool add_hex(Buffer *line, const char *name, Bytes bytes, Error *error)
{
    if (!buffer_printf(line, error, ",\"%s\":\"", name) ||
        !buffer_reserve(line, 2 * bytes.size, error))
        return false;
    line->size = (size_t)(put_hex(line->data + line->size, bytes) - line->data);
    return buffer_append(line, "\"", 1, error);
}

static bool add_line(Buffer *line, const BadRecord *record, Error *error)
{
    const Batch *batch = record->batch;
    return add_string(line, "{\"file\":", source_name(batch), error) &&
           buffer_printf(line, error, ",\"offset\":%" PRIu64, batch->positions[record->index]) &&
           add_string(line, ",\"field\":", record->field, error) &&
           add_hex(line, "hex", record->bytes, error) &&
           add_string(line, ",\"reason\":", record->reason, error) &&
           add_hex(line, "record", batch->values[record->index], error) &&
           buffer_append(line, "}\n", 2, error);
}

static bool log_record(Log *log, const BadRecord *record, Error *error)
{
    Passage passage = {record->sequence, spool_size(&log->lines)};
    if (!add_line(&log->lines.tail, record, error) || !spool_trim(&log->lines, error))
        return false;
    passage.end = spool_size(&log->lines);
    Passage *last =
        log->passages.size ? (Passage *)(log->passages.data + log->passages.size) - 1 : NULL;
    if (!last || last->sequence != passage.sequence)
        return buffer_append(&log->passages, &passage, sizeof passage, error);
    last->end = passage.end;
    return true;
}

bool rejects_add(Rejects *rejects, const BadRecord *record, Error *error)
{
    Log *log = rejects ? find_log(rejects, record->batch->input->rejects) : NULL;
    if (!log)
        return fail_on(record, NULL, error);
    pthread_mutex_lock(&rejects->lock);
    bool ok = ++log->count > log->policy->limit
                  ? fail_on(record, log->policy, error)
                  : !log->policy->path || log_record(log, record, error);
    pthread_mutex_unlock(&rejects->lock);
    return ok;
}

static int compare_passages(const void *a, const void *b)
{
    const Passage *first = a, *second = b;
    if (first->sequence != second->sequence)
        return first->sequence < second->sequence ? -1 : 1;
    return first->start < second->start ? -1 : 1;
}

static bool write_passage(Log *log, Passage passage, Error *error)
{
    for (Bytes bytes; passage.start < passage.end; passage.start += bytes.size) {
        if (!spool_read(&log->lines, passage.start, 1, &bytes, error))
            return false;
        bytes.size = MIN(bytes.size, passage.end - passage.start);
        if (!file_write(&log->file, bytes, error))
            return false;
    }
    return true;
}

static bool write_log(Log *log, Error *error)
{
    Passage *passages = (Passage *)log->passages.data;
    size_t count = log->passages.size / sizeof *passages;
    if (count)
        qsort(passages, count, sizeof *passages, compare_passages);
    if (TEMP_FAILURE_RETRY(ftruncate(log->file.fd, 0)) &&
        errno != EINVAL) /* EINVAL: a pipe or a device */
        return fail_system(error, errno, "cannot write %s", log->file.name);
    for (size_t i = 0; i < count; i++)
        if (!write_passage(log, passages[i], error))
            return false;
    if (!file_sync(&log->file, error) || !file_close(&log->file, error))
        return false;
    log->unwanted = false;
    return true;
}

bool rejects_write(Rejects *rejects, Error *error)
{
    for (Log *log = rejects->logs; log < rejects->logs + rejects->count; log++)
        if (log->policy->path && !write_log(log, error))
            break;
    /* A closed pipe ends a job quietly only if it is the one that takes the result. */
    if (error->kind == ERROR_CLOSED_PIPE)
        error->kind = ERROR_SYSTEM;
    return !failed(error);
}
