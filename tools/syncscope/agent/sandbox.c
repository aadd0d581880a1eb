#include "agent/sandbox.h"

#include <linux/seccomp.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/proc.h"

/* Relaxed, since the kernel orders a filter's installation before the threads that it covers. */
static _Atomic bool is_on;

void sandbox_note_call(long number, long argument)
{
    if ((number == SYS_prctl && (int)argument == PR_SET_SECCOMP) ||
        (number == SYS_seccomp && (unsigned)argument <= SECCOMP_SET_MODE_FILTER))
        atomic_store_explicit(&is_on, true, memory_order_relaxed);
}

/* A number that grows with each filter, or `if_unknown`. Before Linux 5.9 only the first counts. */
static uint64_t filtering_of(pid_t process, pid_t thread, uint64_t if_unknown)
{
    char status[4096];

    (void)proc_read_task_file(process, thread, "status", status, sizeof status);
    if (!*proc_status_field(status, "Seccomp"))
        return if_unknown;
    return proc_status_number(status, "Seccomp", 10) +
           proc_status_number(status, "Seccomp_filters", 10);
}

void sandbox_note_inherited(pid_t command)
{
    const uint64_t own = filtering_of(PROC_SELF, gettid(), UINT64_MAX);

    if (own && (!command || own > filtering_of(command, command, 0)))
        atomic_store_explicit(&is_on, true, memory_order_relaxed);
}

bool sandbox_is_on(void)
{
    return atomic_load_explicit(&is_on, memory_order_relaxed);
}
