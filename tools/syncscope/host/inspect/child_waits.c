/* Waits for a child process to end. Any thread of any child that matches can end one. */
#include <stdlib.h>
#include <sys/wait.h>

#include "host/inspect/calls.h"
#include "host/inspect/holders.h"
#include "host/inspect/live.h"
#include "host/inspect/neighbours.h"
#include "host/inspect/waits.h"
#include "host/procfs.h"

enum {
    BY_DESCRIPTOR = 3 /* P_PIDFD */
};

/* The children whose field in /proc/PID/status has that value, or all if `field` is NULL. */
struct child_choice {
    const char *field;
    pid_t value;
    unsigned level; /* of the PID namespace in which the value counts */
};

static struct child_choice choice_of(const struct task *task)
{
    const uint64_t *arguments = task->state.call.arguments;
    const char *status = procfs_status(task->target->id, task->id);
    const unsigned level = procfs_level(status);
    const pid_t own_group = procfs_id_at_level(status, "NSpgid", level);
    const bool is_waitid = task->state.call.number == CALL_WAITID;
    const pid_t id = (pid_t)arguments[is_waitid];

    if (is_waitid && (int)arguments[0] == BY_DESCRIPTOR)
        return (struct child_choice){
            "NSpid", (pid_t)proc_status_number(descriptor_info(task->id, id), "Pid", 10), 0};
    if (is_waitid ? (int)arguments[0] == P_ALL : id == -1)
        return (struct child_choice){0};
    if (is_waitid ? (int)arguments[0] == P_PID : id > 0)
        return (struct child_choice){"NSpid", id, level};
    return (struct child_choice){"NSpgid", id ? (pid_t)labs(id) : own_group, level};
}

void read_child_wait(struct task *task)
{
    if (task->state.call.number != CALL_WAIT4 && task->state.call.number != CALL_WAITID)
        return;

    struct inspection *inspection = task->target->inspection;
    const struct child_choice choice = choice_of(task);
    const struct neighbour *parent = neighbour_by_id(inspection, task->target->id);
    const struct holders_key key = {KIND_CHILD, (uint64_t)choice.value, (uintptr_t)choice.field,
                                    (uint64_t)task->target->id};
    bool is_new;
    struct holders *holders = holders_shared(inspection, key, &is_new);

    for (const struct neighbour *child = parent && is_new ? parent->first_child : NULL; child;
         child = child->next_sibling) {
        if (!choice.field || procfs_id_at_level(procfs_status(child->id, child->id), choice.field,
                                                choice.level) == choice.value)
            holders_add(holders, (struct holder){.target = live_target(inspection, child->id)});
    }
    task->wait = (struct task_wait){true, KIND_CHILD, (uint64_t)choice.value, .is_shared = true,
                                    .holders = holders->count ? holders : NULL};
}
