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

void sandbox_note_inherited(uint64_t commands_filters)
{
    const uint64_t own = proc_count_filters(gettid());

    if (own == UNKNOWN_FILTERS || own > commands_filters)
        atomic_store_explicit(&is_on, true, memory_order_relaxed);
}

bool sandbox_is_on(void)
{
    return atomic_load_explicit(&is_on, memory_order_relaxed);
}
