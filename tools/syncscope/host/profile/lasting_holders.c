#include "host/profile/lasting_holders.h"

#include "host/inspect/holders.h"
#include "host/inspect/infer.h"
#include "host/inspect/live.h"
#include "host/inspect/look.h"
#include "host/profile/task_stack.h"

void find_lasting_holders(pid_t process, struct profile *stacks, struct table *holders)
{
    struct memory_region unwanted = {0};
    struct inspection inspection;

    inspection_begin(&inspection, NULL, true);

    struct target *target = live_target(&inspection, process);
    look(&inspection);
    look_assume_lasting(&inspection);
    infer_holders(target);
    table_clear(holders);
    for (size_t i = 0; i < target->task_count; i++) {
        const struct task *waiter = target->tasks[i];
        const struct holders *found = waiter->wait.holders;

        if (!found || found->count != 1 || found->is_last_resort || !found->list->task ||
            !found->list->task->stack.depth || kind_is_idle(waiter->wait.kind))
            continue;

        const uint32_t row =
            row_of(holders, &(struct lasting_holder_key){(uint64_t)waiter->inner_id});
        ((struct lasting_holder *)table_row(holders, row))->node =
            add_remark_frame(stacks, add_task_stack(stacks, found->list->task),
                             found->is_inferred ? REMARK_PROBABLY_HOLDS : REMARK_STILL_HOLDS);
    }
    inspection_end(&inspection, &unwanted);
    region_free(&unwanted);
}
