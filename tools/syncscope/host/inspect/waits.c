#include "host/inspect/waits.h"

#include <linux/futex.h>

#include "host/inspect/calls.h"
#include "host/inspect/checked.h"
#include "host/inspect/holders.h"
#include "host/inspect/modules.h"
#include "host/inspect/x86_64.h"

enum {
    LOCK_PI2 = 13 /* FUTEX_LOCK_PI2, which old headers lack */
};

static bool is_glibcs_call(struct task *task)
{
    struct target *target = task->target;
    const struct target_module *module = module_at(target, task_pc(task));

    return (module_is_glibc(module) || (module && target->modules->is_static)) &&
           !code_is_generic_syscall(target, task_pc(task));
}

void wait_end_if_handed_over(struct task *task, struct futex_wait futex)
{
    const struct holders *holders = task->wait.holders;

    if (holders &&
        (holders->liveness == THREAD_HAS_EXITED ||
         (futex.command == FUTEX_LOCK_PI && holders->count && holders->list->task == task)))
        task->wait = (struct task_wait){0};
}

static void read_futex_wait(struct task *task)
{
    const uint64_t *arguments = task->state.call.arguments;
    const int command = (int)arguments[1] & FUTEX_CMD_MASK;
    const struct futex_wait futex = {arguments[0], command == LOCK_PI2 ? FUTEX_LOCK_PI : command,
                                     (uint32_t)arguments[2], is_glibcs_call(task)};

    if (futex.command != FUTEX_WAIT && futex.command != FUTEX_WAIT_BITSET &&
        futex.command != FUTEX_LOCK_PI && futex.command != FUTEX_WAIT_REQUEUE_PI)
        return;
    task->wait = (struct task_wait){true, KIND_FUTEX, futex.word, .has_deadline = arguments[3] != 0,
                                    .is_shared = !(arguments[1] & FUTEX_PRIVATE_FLAG)};
    (void)(read_python_wait(task, futex) || read_libsync_wait(task, futex) ||
           read_glibc_wait(task, futex) || read_library_wait(task, futex));

    /* Many libraries leave the private flag off. A core does not say which memory was shared. */
    const struct target_mapping *mapping = target_mapping_at(task->target, futex.word);
    if (target_is_live(task->target) && mapping && !mapping->is_shared)
        task->wait.is_shared = false;
}

/* In a frozen cgroup a thread seems asleep in its last call, though that may have finished. */
static bool is_frozen(const struct task *task)
{
    char place[64];

    (void)proc_read_task_file(task->target->id, task->id, "wchan", place, sizeof place);
    return strstr(place, "freezer") || strstr(place, "refrigerator") ||
           strcmp(place, "get_signal") == 0;
}

void wait_resolve(struct task *task)
{
    task->wait = (struct task_wait){0};
    if (task->fiber) {
        read_fiber_wait(task);
        checked_add_holders(task);
    } else if (task->state.call.number == CALL_FUTEX) {
        read_futex_wait(task);
        checked_add_holders(task);
    } else if (target_is_live(task->target) && !task_is_stopped(task)) {
        read_pipe_wait(task);
        read_child_wait(task);
        read_file_lock_wait(task);
        if (task->wait.holders && is_frozen(task)) {
            task->wait = (struct task_wait){0};
            task->state.letter = 'T';
        }
    }
}
