#include "engine/driver/commit.h"

#include "engine/base/limits.h"
#include "engine/base/machine.h"
#include "engine/io/codec.h"
#include "engine/io/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { RANDOM_DIGITS = 8 };

static bool starts_with(const char *text, const char *prefix)
{
    return !strncmp(text, prefix, strlen(prefix));
}

/* Such as part-00000 or part-r-00012.gz, but not a user's part-20240101 or part-r-00000.bak. */
static bool is_part_name(const char *name)
{
    if (!starts_with(name, "part-"))
        return false;
    name += strlen("part-");
    if (starts_with(name, "m-") || starts_with(name, "r-"))
        name += strlen("m-");
    size_t digits = strspn(name, "0123456789");
    const Codec *codec = codec_for_path(name);
    bool is_number = digits == 5 || (digits > 5 && strtoull(name, NULL, 10) < MAX_SPLITS);
    return is_number && !strcmp(name + digits, codec ? codec->suffix : "");
}

typedef struct Contents {
    const char *shown; /* the folder's name in messages */
    bool has_parts, has_success;
} Contents;

static bool check_entry(void *context, int folder, const char *name, Error *error)
{
    Contents *contents = context;
    struct stat status;
    const char *extension = strrchr(name, '.');
    bool is_checksum = *name == '.' && !strcmp(extension, ".crc"); /* Hadoop leaves these */
    bool is_success = !strcmp(name, "_SUCCESS");
    contents->has_success |= is_success;
    contents->has_parts |= !is_success;
    if ((is_success || is_checksum || is_part_name(name)) &&
        (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) || !S_ISDIR(status.st_mode)))
        return true;
    return fail(error, ERROR_OUTPUT_EXISTS,
                "%s holds %s, which no job wrote, so --overwrite will not replace it; move that "
                "away or choose another folder",
                contents->shown, name);
}

static bool check_holds_no_input(const OutputFolder *folder, Error *error)
{
    const Plan *plan = folder->plan;
    for (size_t i = 0; i < plan->input_count; i++) {
        for (size_t j = 0; j < plan->inputs[i]->file_count; j++) {
            const InputFile *file = &plan->inputs[i]->files[j];
            const char *path = strcmp(file->path, "-") ? file->path : "/dev/stdin";
            if (path_is_within(path, folder->target))
                return fail(error, ERROR_OUTPUT_EXISTS,
                            "%s holds the input %s, so --overwrite will not replace it; choose "
                            "another folder",
                            plan->output_path, path);
        }
    }
    return true;
}

static bool refuse_existing(const OutputFolder *folder, Error *error)
{
    return fail(error, ERROR_OUTPUT_EXISTS,
                "the output folder %s already exists; choose another or add --overwrite",
                folder->plan->output_path);
}

static bool check_is_earlier_output(const OutputFolder *folder, Error *error)
{
    const char *shown = folder->plan->output_path;
    Contents contents = {shown};
    if (!check_holds_no_input(folder, error) ||
        !folder_each(folder->target, check_entry, &contents, error))
        return false;
    return contents.has_success || !contents.has_parts ||
           fail(error, ERROR_OUTPUT_EXISTS,
                "%s has no _SUCCESS, so it is not a job's output and --overwrite will not replace "
                "it; remove it or choose another folder",
                shown);
}

static bool check_target(const OutputFolder *folder, bool *exists, Error *error)
{
    const char *shown = folder->plan->output_path;
    struct stat status;
    *exists = !lstat(folder->target, &status);
    if (!*exists)
        return errno == ENOENT || fail_system(error, errno, "cannot use %s as a folder", shown);
    if (!S_ISDIR(status.st_mode))
        return fail(error, ERROR_OUTPUT_EXISTS,
                    "the output %s already exists and is not a folder; choose another name", shown);
    if (!folder->plan->overwrite)
        return refuse_existing(folder, error);
    Error failure = {0};
    if (check_is_earlier_output(folder, &failure))
        return true;
    /* Another run may have swapped the folder out, and been emptying it while it was listed. */
    struct stat now;
    if (!lstat(folder->target, &now) && now.st_ino != status.st_ino)
        return check_target(folder, exists, error);
    return fail(error, failure.kind, "%s", failure.message);
}

/* Follows links, so that the staging folder is on the target's file system. */
static bool locate(OutputFolder *folder, Error *error)
{
    char resolved[PATH_MAX];
    const char *given = folder->plan->output_path;
    char *path =
        arena_copy(&folder->arena, bytes_of(realpath(given, resolved) ? resolved : given), error);
    if (!path)
        return false;
    for (size_t size = strlen(path); size > 1 && path[size - 1] == '/';)
        path[--size] = '\0';
    folder->target = path;
    folder->parent = path_parent(&folder->arena, path, error);
    return folder->parent;
}

/* flock only fails where the file system has no locks. There, no run ever clears another's. */
static bool lock(int fd, int how)
{
    int result;
    do
        result = flock(fd, how);
    while (result && errno == EINTR);
    return !result;
}

typedef struct Sweep {
    const char *prefix;
} Sweep;

static bool clear_if_abandoned(void *context, int parent, const char *name, Error *error)
{
    const char *prefix = ((Sweep *)context)->prefix;
    if (!starts_with(name, prefix) || strlen(name) != strlen(prefix) + RANDOM_DIGITS)
        return true;
    File abandoned = {openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)};
    if (abandoned.fd >= 0 && lock(abandoned.fd, LOCK_EX | LOCK_NB))
        folder_remove(parent, name);
    file_release(&abandoned);
    return true;
}

/* Between mkdir and flock the new folder looks abandoned, and another run may clear it. So it
 * counts as made only if it is still there once locked. */
static bool make_staging(OutputFolder *folder, const char *prefix, Error *error)
{
    for (;;) {
        const char *path = arena_printf(&folder->arena, error, "%s/%s%0*x", folder->parent, prefix,
                                        RANDOM_DIGITS, (uint32_t)random_seed());
        if (!path)
            return false;
        if (mkdir(path, 0777))
            return fail_system(error, errno, "cannot create the output folder %s",
                               folder->plan->output_path);
        folder->staging = path;
        Error failure = {0};
        if (file_open(&folder->lock, path, O_RDONLY | O_DIRECTORY, &failure))
            lock(folder->lock.fd, LOCK_EX);
        if (!access(path, F_OK))
            return !failed(&failure) || fail(error, failure.kind, "%s", failure.message);
        file_release(&folder->lock);
    }
}

/* A result is no more public than the one that it replaces. fchmod fails only on file systems
 * that keep no modes. */
static void inherit_access(const OutputFolder *folder)
{
    struct stat earlier;
    if (lstat(folder->target, &earlier))
        return;
    mode_t mode = (earlier.st_mode & ALLPERMS) | S_IRWXU;
    bool has_same_group = !fchown(folder->lock.fd, (uid_t)-1, earlier.st_gid);
    fchmod(folder->lock.fd, has_same_group ? mode : mode & ~(mode_t)S_IRWXG);
}

bool output_folder_open(OutputFolder *folder, const Plan *plan, Error *error)
{
    *folder = (OutputFolder){.plan = plan, .lock = FILE_CLOSED};
    if (!locate(folder, error) || !folder_make(folder->parent, error))
        return false;
    Sweep sweep = {
        arena_printf(&folder->arena, error, ".%.200s.minimr-", path_name(folder->target))};
    bool exists;
    if (!sweep.prefix || !folder_each(folder->parent, clear_if_abandoned, &sweep, error) ||
        !check_target(folder, &exists, error) || !make_staging(folder, sweep.prefix, error))
        return false;
    if (exists)
        inherit_access(folder);
    return true;
}

static bool mark_success(OutputFolder *folder, Error *error)
{
    const char *path = path_join(&folder->arena, folder->staging, "_SUCCESS", error);
    File file;
    return path && file_open(&file, path, O_WRONLY | O_CREAT, error) && file_close(&file, error) &&
           file_sync(&folder->lock, error);
}

static int move(const char *from, const char *to, bool swap)
{
    if (!renameat2(AT_FDCWD, from, AT_FDCWD, to, swap ? RENAME_EXCHANGE : RENAME_NOREPLACE))
        return 0;
    /* Without the flag, as on NFS, a rename still never replaces a folder that holds anything. */
    return errno == EINVAL && !swap && !rename(from, to) ? 0 : errno;
}

static bool put_in_place(OutputFolder *folder, bool *swapped, Error *error)
{
    int failure;
    do { /* again if another run has committed since the check */
        if (!check_target(folder, swapped, error))
            return false;
        failure = move(folder->staging, folder->target, *swapped);
    } while (failure == EEXIST || failure == ENOTEMPTY);
    if (failure == EINVAL && *swapped)
        return fail(error, ERROR_SYSTEM,
                    "the file system of %s cannot swap two folders in one step; remove the folder "
                    "and run without --overwrite",
                    folder->plan->output_path);
    return !failure || fail_system(error, failure, "cannot put the output folder %s in place",
                                   folder->plan->output_path);
}

bool output_folder_commit(OutputFolder *folder, Error *error)
{
    File parent = FILE_CLOSED;
    bool swapped;
    bool ok = mark_success(folder, error) &&
              file_open(&parent, folder->parent, O_RDONLY | O_DIRECTORY, error) &&
              put_in_place(folder, &swapped, error);
    if (ok && !file_sync(&parent, error)) {
        /* A result that may not be on disk is taken back. */
        move(folder->target, folder->staging, swapped);
        ok = false;
    }
    file_release(&parent);
    return ok;
}

void output_folder_close(OutputFolder *folder)
{
    if (!folder->plan)
        return;
    if (folder->staging)
        folder_remove(AT_FDCWD, folder->staging);
    file_release(&folder->lock);
    arena_free(&folder->arena);
    *folder = (OutputFolder){0};
}
