/* The commit: from the attempts' folders to the job's. */
#include "engine/cluster/cluster.h"
#include "engine/driver/commit.h"
#include "engine/io/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

bool cluster_check_output(const Plan *plan, Error *error)
{
    if (!plan->output_path)
        return fail(error, ERROR_USAGE, "separate tasks need an output folder; give one with -o");
    OutputFolder folder;
    bool ok = output_folder_open(&folder, plan, error);
    output_folder_close(&folder);
    return ok;
}

typedef struct Gathering {
    OutputFolder folder;
    const char *attempt;
    bool attempt_succeeded;
} Gathering;

static bool move_part(void *context, int attempt, const char *name, Error *error)
{
    Gathering *gathering = context;
    int staging = gathering->folder.lock.fd;
    if (!strcmp(name, "_SUCCESS")) {
        gathering->attempt_succeeded = true;
        return true;
    }
    if (!faccessat(staging, name, F_OK, 0))
        return fail(error, ERROR_USAGE, "two attempts hold %s; name one for each task", name);
    return !renameat(attempt, name, staging, name) ||
           fail_system(error, errno, "cannot move %s/%s to the output folder", gathering->attempt,
                       name);
}

static bool gather(Gathering *gathering, const char *attempt, Error *error)
{
    gathering->attempt = attempt;
    gathering->attempt_succeeded = false;
    return folder_each(attempt, move_part, gathering, error) &&
           (gathering->attempt_succeeded ||
            fail(error, ERROR_USAGE, "%s is not the folder of an attempt that succeeded", attempt));
}

bool cluster_commit(const Plan *plan, Strings attempt_folders, Error *error)
{
    if (plan->job->stage_count && attempt_folders.count != plan_parts(plan))
        return fail(error, ERROR_USAGE, "the job has %zu parts, but %zu attempts are named",
                    plan_parts(plan), attempt_folders.count);
    Gathering gathering = {0};
    bool ok =
        cluster_check_output(plan, error) && output_folder_open(&gathering.folder, plan, error);
    for (size_t i = 0; ok && i < attempt_folders.count; i++)
        ok = gather(&gathering, attempt_folders.items[i], error);
    ok = ok && output_folder_commit(&gathering.folder, error);
    output_folder_close(&gathering.folder);
    return ok;
}
