/* Waits on a pipe that is empty or full. Any thread of any process at the other end can end one. */
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

#include "host/inspect/calls.h"
#include "host/inspect/holders.h"
#include "host/inspect/live.h"
#include "host/inspect/memory.h"
#include "host/inspect/neighbours.h"
#include "host/inspect/python.h"
#include "host/inspect/waits.h"
#include "host/process_state.h"

enum {
    MAX_POLLED = 16,
    /* With more processes than this at its other end, all of a pipe's waiters share one set. */
    MAX_COPIED_ENDS = 16,
};

/* Handlers for these do not wait for anything to happen. 32 and 33 are glibc's own. */
#define FAULT_SIGNALS                                                                             \
    (1U << SIGILL | 1U << SIGTRAP | 1U << SIGABRT | 1U << SIGBUS | 1U << SIGFPE | 1U << SIGSEGV | \
     1U << SIGPIPE | UINT64_C(3) << 32)

struct pipe_end {
    int descriptor;
    bool reads;
    uint64_t inode;
};

static const char *link_path(char path[PROC_PATH_SIZE], pid_t thread, int descriptor)
{
    (void)snprintf(path, PROC_PATH_SIZE, "/proc/%d/fd/%d", thread, descriptor);
    return path;
}

/* The link's own mode shows how the file was opened. */
static bool is_open_for(const struct open_file *file, mode_t access)
{
    char path[PROC_PATH_SIZE];
    struct stat link;

    return lstat(link_path(path, file->thread, file->descriptor), &link) == 0 &&
           (link.st_mode & access);
}

/* Whether a process that we cannot see may have the pipe too, from or for this one. */
static bool has_hidden_relative(struct inspection *inspection, const struct open_file *file)
{
    const struct neighbour *parent = neighbour_by_id(inspection, file->process->parent);
    char path[PROC_PATH_SIZE];
    struct stat pipe;

    for (const struct neighbour *child = file->process->first_child; child;
         child = child->next_sibling) {
        if (child->hides_files)
            return true;
    }
    /* A pipe belongs to the user who made it. */
    return !parent || (parent->hides_files &&
                       (stat(link_path(path, file->thread, file->descriptor), &pipe) != 0 ||
                        pipe.st_uid == parent->user));
}

/* Python and the shells handle SIGINT and SIGCHLD whatever their scripts do. */
static bool has_handler_that_may_write(struct target *target)
{
    const uint64_t caught = target->caught_signals & ~FAULT_SIGNALS;

    return (caught & ~(uint64_t)(1U << SIGINT | 1U << SIGCHLD)) ||
           (caught && !python_is_in(target) && !is_shell(target->id));
}

static void add_once(struct holders *holders, struct target *target)
{
    if (!holders->count || holders->list[holders->count - 1].target != target)
        holders_add(holders, (struct holder){.target = target});
}

/* Who has the other end of one pipe. */
enum other_end {
    END_UNSEEN,
    END_SEEN,
    END_IS_OWN_HANDLER, /* only the waiter's process, which has a signal handler: a self-pipe */
};

/* A parent may also tell its children to stop by closing a pipe from a signal handler. */
static struct holders *processes_at_other_end(struct inspection *inspection, struct pipe_end end)
{
    bool is_new, any_handles = false;
    struct holders *holders = holders_shared(
        inspection, (struct holders_key){KIND_PIPE, end.inode, end.reads, 0}, &is_new);

    for (const struct open_file *file = is_new ? neighbours_with_pipe(inspection, end.inode) : NULL;
         file; file = file->next) {
        holders->is_inferred |= has_hidden_relative(inspection, file);
        if (!is_open_for(file, end.reads ? S_IWUSR : S_IRUSR))
            continue;

        struct target *target = live_target(inspection, file->process->id);
        holders->is_inferred |= end.reads && has_handler_that_may_write(target);
        any_handles |= end.reads && (target->caught_signals & ~FAULT_SIGNALS);
        add_once(holders, target);
    }
    holders->is_inferred |= any_handles && holders->count > MAX_COPIED_ENDS;
    return holders;
}

static enum other_end add_other_ends(struct holders *holders, struct task *task,
                                     struct pipe_end end)
{
    const struct holders *all = processes_at_other_end(task->target->inspection, end);
    bool has_own = false, has_other = false;

    holders->is_inferred |= all->is_inferred;
    if (all->count > MAX_COPIED_ENDS)
        return END_UNSEEN;
    for (size_t i = 0; i < all->count; i++) {
        has_own |= all->list[i].target == task->target;
        has_other |= all->list[i].target != task->target;
        if (all->list[i].target != task->target)
            add_once(holders, all->list[i].target);
    }

    const bool may_be_self_pipe =
        has_own && end.reads && (task->target->caught_signals & ~FAULT_SIGNALS);
    holders->is_inferred |= may_be_self_pipe;
    if (may_be_self_pipe && !has_other)
        return END_IS_OWN_HANDLER;
    /* It comes last, so that a cycle through another process is the one that is reported. */
    if (has_own)
        add_once(holders, task->target);
    return has_own || has_other ? END_SEEN : END_UNSEEN;
}

/* Returns the index of the end to name. A self-pipe counts only if the task waits for no other. */
static size_t add_holders(struct holders *holders, struct task *task, const struct pipe_end *ends,
                          size_t count)
{
    size_t named = count;

    for (size_t i = 0; i < count; i++) {
        const enum other_end other = add_other_ends(holders, task, ends[i]);

        if (other == END_UNSEEN) {
            holders->count = 0;
            return i;
        }
        named = other == END_SEEN && named == count ? i : named;
    }
    if (named < count)
        return named;
    add_once(holders, task->target);
    holders->is_no_obstacle = !target_cleans_up_on_signals(task->target);
    return 0;
}

/* Returns how many descriptors the task waits for, with no timeout. */
static size_t list_ends(struct task *task, struct pipe_end ends[MAX_POLLED])
{
    const struct proc_syscall *call = &task->state.call;
    struct pollfd polled[MAX_POLLED];

    ends[0] = (struct pipe_end){(int)call->arguments[0],
                                .reads = call->number == CALL_READ || call->number == CALL_READV};
    if (ends[0].reads || call->number == CALL_WRITE || call->number == CALL_WRITEV)
        return 1;
    if (call->number != CALL_POLL || (int)call->arguments[2] >= 0 ||
        call->arguments[1] > MAX_POLLED ||
        !memory_read(task->target, call->arguments[0], polled, call->arguments[1] * sizeof *polled))
        return 0;
    for (size_t i = 0; i < call->arguments[1]; i++) {
        const struct open_file own = {.thread = task->id, .descriptor = polled[i].fd};

        /* A poll that cannot get what it asks for is only waiting for the other end to be closed.
         */
        ends[i] = (struct pipe_end){polled[i].fd, .reads = !(polled[i].events & POLLOUT)};
        if (!(polled[i].events & (POLLIN | POLLOUT)) ||
            !is_open_for(&own, ends[i].reads ? S_IRUSR : S_IWUSR))
            return 0;
    }
    return call->arguments[1];
}

void read_pipe_wait(struct task *task)
{
    static const char *const streams[] = {" (stdin)", " (stdout)", " (stderr)"};
    struct inspection *inspection = task->target->inspection;
    struct pipe_end ends[MAX_POLLED];
    const size_t count = list_ends(task, ends);

    for (size_t i = 0; i < count; i++) {
        if (!(ends[i].inode = descriptor_pipe(task->id, ends[i].descriptor)))
            return;
    }
    if (count == 0)
        return;

    struct holders *holders = processes_at_other_end(inspection, *ends);
    const struct pipe_end *end = ends;
    if (count > 1 || holders->count <= MAX_COPIED_ENDS) {
        holders = holders_new(inspection);
        end += add_holders(holders, task, ends, count);
    }
    task->wait = (struct task_wait){
        true,
        KIND_PIPE,
        end->inode,
        .name = region_format(&inspection->report_memory, "%" PRIu64 "%s", end->inode,
                              (unsigned)end->descriptor < 3 ? streams[end->descriptor] : ""),
        .reads = end->reads,
        .is_shared = true,
        .holders = holders->count ? holders : NULL};
}
