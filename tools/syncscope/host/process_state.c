/* Reads a process's signal handlers, timers and blocked system calls from /proc. */
#include "host/process_state.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/proc.h"
#include "base/text.h"
#include "host/files.h"
#include "host/procfs.h"
#include "model/alloc.h"
#include "model/message.h"

struct pipe_row {
    struct pipe_key {
        uint64_t inode;
    } key;
};

static struct table inherited_pipes;

bool is_shell(pid_t process)
{
    char path[PROC_PATH_SIZE];
    bool found = false;

    (void)proc_task_path(path, process, process, "exe");
    setusershell();
    for (const char *shell; !found && (shell = getusershell());)
        found = are_one_file(shell, path);
    endusershell();
    return found;
}

/* A mask in which bit N stands for signal N. */
static uint64_t caught_signals(pid_t process)
{
    return proc_status_number(procfs_status(process, process), "SigCgt", 16) << 1;
}

/* The `timers` file exists only in /proc/PID, two levels above a thread's folder. */
bool may_await_timer(pid_t process)
{
    char timers[2];

    return (caught_signals(process) & 1U << SIGALRM) ||
           proc_read_task_file(process, process, "../../timers", timers, sizeof timers) > 0;
}

/* A shell's SIGINT handler does not count: it only lets the shell end as its child does. */
bool handles_stop_signal(pid_t process)
{
    const uint64_t caught = caught_signals(process);

    return (caught & (1U << SIGHUP | 1U << SIGQUIT | 1U << SIGTERM)) ||
           ((caught & 1U << SIGINT) && !is_shell(process));
}

/* The inode of the anonymous pipe behind the descriptor, or 0 if it is something else. */
static uint64_t pipe_at(pid_t process, pid_t thread, uint64_t descriptor)
{
    char name[32];
    char path[PROC_PATH_SIZE];
    char target[32] = "";

    (void)snprintf(name, sizeof name, "fd/%" PRIu64, descriptor);
    (void)!readlink(proc_task_path(path, process, thread, name), target, sizeof target - 1);
    return starts_with(target, "pipe:[") ? strtoull(target + strlen("pipe:["), NULL, 10) : 0;
}

void record_inherited_pipes(void)
{
    DIR *folder = opendir("/proc/self/fd");
    pid_t descriptor = STDIN_FILENO;

    inherited_pipes = TABLE_OF(struct pipe_row);
    do
        (void)row_of(&inherited_pipes,
                     &(struct pipe_key){pipe_at(getpid(), getpid(), (uint64_t)descriptor)});
    while ((descriptor = procfs_next_id(folder)));
}

static bool is_blocked(pid_t process, pid_t thread, enum blocked_in how)
{
    struct proc_syscall call;

    (void)proc_read_syscall(process, thread, &call);
    if (how == BLOCKED_IN_FUTEX)
        return proc_syscall_is_untimed_futex(&call);
    if (call.number != SYS_read)
        return call.number == SYS_wait4 || call.number == SYS_waitid;

    const struct pipe_key pipe = {pipe_at(process, thread, call.arguments[0])};
    return pipe.inode && table_find(&inherited_pipes, &pipe) == NO_ROW;
}

bool threads_are_blocked(pid_t process, enum blocked_in how, uint64_t *fingerprint)
{
    char path[PROC_PATH_SIZE];
    bool blocked = true;

    (void)snprintf(path, sizeof path, "/proc/%d/task", process);

    DIR *folder = opendir(path);
    if (!folder)
        return false;
    for (pid_t thread; (thread = procfs_next_id(folder));) {
        const char *status = blocked ? procfs_status(process, thread) : "";

        if (!blocked || starts_with(proc_status_field(status, "Name"), AGENT_THREAD_NAME "\n") ||
            *proc_status_field(status, "State") == 'Z')
            continue;
        *fingerprint +=
            (uint64_t)thread + proc_status_number(status, "voluntary_ctxt_switches", 10);
        blocked = is_blocked(process, thread, how);
    }
    return blocked;
}
