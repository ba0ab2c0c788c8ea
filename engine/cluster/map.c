/* A map task: the engine's map and sort phases, then blocks in place of the reduce. */
#include "engine/cluster/block.h"
#include "engine/cluster/cluster.h"
#include "engine/cluster/receipt.h"
#include "engine/driver/worker.h"

/* Large enough that a scheduler's cost per block vanishes, small enough for its memory. */
enum { BLOCK_SIZE = MIB };

static bool send_block(Worker *worker, Buffer *block, BlockHeader *header, bool is_last)
{
    header->is_last = is_last;
    block_seal(block, *header);
    header->index++;
    return file_write(&worker->execution->destination.stream, buffer_bytes(block),
                      &worker->error) &&
           block_start(block, &worker->error);
}

/* Even a part with no records gets a block, so that its reducer can tell that none is missing. */
static bool send_part(Worker *worker, const KeyRange *range, Buffer *block)
{
    const Assignment *task = worker->execution->assignment;
    BlockHeader header = {.part = range->part,
                          .first_split = (uint32_t)task->first_split,
                          .end_split = (uint32_t)task->end_split,
                          .fingerprint = task->agreement.fingerprint};
    if (!open_range(worker, range))
        return false;
    const Record *const *records;
    for (size_t count; (count = groups_batch(&worker->groups, &records));)
        for (size_t i = 0; i < count; i++)
            if ((block->size >= BLOCK_SIZE && !send_block(worker, block, &header, false)) ||
                !block_add(block, (Pair){record_key(records[i]), record_value(records[i])},
                           &worker->error))
                return false;
    return !failed(&worker->error) && send_block(worker, block, &header, true);
}

static Bound start_of_part(const Plan *plan, const Agreement *agreement, size_t part)
{
    if (plan->job->stages[0].order.partition || !part)
        return (Bound){.part = (uint16_t)part};
    return part <= agreement->cut_count ? agreement->cuts[part - 1] : BOUND_LAST;
}

static bool send_parts(Worker *worker)
{
    if (worker->index)
        return true;
    const Plan *plan = worker->task.plan;
    const Agreement *agreement = &((const Assignment *)worker->execution->assignment)->agreement;
    Buffer *block = arena_buffer(&worker->task.arena, &worker->error);
    bool ok = block && block_start(block, &worker->error);
    for (uint32_t part = 0; ok && part < plan_parts(plan); part++) {
        KeyRange range[] = {{start_of_part(plan, agreement, part), part},
                            {start_of_part(plan, agreement, part + 1)}};
        ok = send_part(worker, range, block);
    }
    return ok;
}

static bool map_and_send(Execution *execution, Error *error)
{
    const Assignment *task = execution->assignment;
    Receipt receipt = {task->agreement.fingerprint, task->first_split, task->end_split};
    if (!run_map_phase(execution, error))
        return false;
    if (!execution->plan->job->stage_count)
        return run_reduce_phases(execution, 1, error) &&
               receipt_write(execution->folder.staging, receipt, error);
    return run_sort_phase(execution, error) &&
           run_step(execution, PHASE_SORT, send_parts, 0, error);
}

bool cluster_map(const Plan *plan, const Assignment *assignment, const RunControl *control,
                 RunReport *report, Error *error)
{
    Plan own = *plan;
    own.output_path = plan->job->stage_count ? NULL : assignment->attempt_folder;
    own.overwrite = false;
    Execution execution = {&own,
                           control,
                           report,
                           .first_split = assignment->first_split,
                           .end_split = assignment->end_split,
                           .first_part = plan->job->part_per_split ? assignment->first_split
                                                                   : assignment->part,
                           .assignment = assignment};
    return execute(&execution, map_and_send, error);
}
