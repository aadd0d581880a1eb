/*
 * The wrapper for syscall(3), through which libstdc++, libc++ and Rust make their futex calls. It
 * also sees a thread that ends by a raw exit system call.
 */
#include <linux/futex.h>
#include <sys/syscall.h>

#include "agent/collector.h"
#include "agent/registry.h"
#include "agent/wrap/wait.h"

#define NEXT_SYSCALL() CALL_SYSCALL(next_function(REAL_syscall))

SLOW_PATH long wait_on(SYSCALL_PARAMETERS, enum kind kind)
{
    struct wait wait = {{(void *)a, kind, .shared = !(b & FUTEX_PRIVATE_FLAG)},
                        .expected = (uint32_t)c,
                        .timed = d != 0};

    /* libstdc++ leaves the private flag off for a guard, although no other process has one. */
    if (wanted_lock.address)
        wait = (struct wait){{wanted_lock.address, .kind = wanted_lock.mode.kind},
                             .reads = wanted_lock.mode.reads};
    wait_begins(&wait);

    const long result = NEXT_SYSCALL();
    /* EAGAIN means that the word changed before the thread slept. Count it as a short wait. */
    (void)wait_ends(&wait, result >= 0 || errno == EAGAIN ? 0 : errno);
    return result;
}

/* libsync marks its own futex waits in an argument that the kernel ignores. */
static bool is_reported_by_libsync(int operation, long mark)
{
    return (event_subscriptions() & SUBSCRIBE_LIBSYNC_WAITS) && operation == FUTEX_WAIT_BITSET &&
           mark == SYNC_IMPL_FUTEX_MARK;
}

SLOW_PATH long futex_call(SYSCALL_PARAMETERS)
{
    const int operation = (int)b & FUTEX_CMD_MASK;

    if (guard_is_held || is_reported_by_libsync(operation, e))
        return NEXT_SYSCALL();
    switch (operation) {
    case FUTEX_WAIT:
    case FUTEX_WAIT_BITSET:
    case FUTEX_WAIT_REQUEUE_PI:
        return wait_on(SYSCALL_ARGUMENTS, KIND_FUTEX);
    case FUTEX_LOCK_PI:
    case FUTEX_LOCK_PI2:
        return wait_on(SYSCALL_ARGUMENTS, KIND_PI_FUTEX);
    case FUTEX_UNLOCK_PI:
        report_release((void *)a, KIND_PI_FUTEX);
        break;
    case FUTEX_WAKE:
    case FUTEX_WAKE_BITSET:
    case FUTEX_WAKE_OP:
    case FUTEX_REQUEUE:
    case FUTEX_CMP_REQUEUE:
    case FUTEX_CMP_REQUEUE_PI:
        report_release((void *)a, KIND_FUTEX);
        break;
    default:
        break;
    }
    return NEXT_SYSCALL();
}

SLOW_PATH long exit_thread(SYSCALL_PARAMETERS)
{
    if (registry_is_last_thread())
        collector_flush();
    registry_exit_without_destructors();
    return NEXT_SYSCALL();
}

/*
 * It is not declared variadic, so that every other system call is passed on by a tail call. vfork
 * and clone need that, because their child could not return through a frame of ours.
 */
WRAPPER long wrap_syscall(SYSCALL_PARAMETERS) __asm__("syscall");

long wrap_syscall(SYSCALL_PARAMETERS)
{
    if (number == SYS_futex)
        return futex_call(SYSCALL_ARGUMENTS);
    return number == SYS_exit ? exit_thread(SYSCALL_ARGUMENTS) : NEXT_SYSCALL();
}
