/*
 * The wrapper for syscall(3), through which libstdc++, libc++ and Rust make their futex calls. It
 * also sees a thread that ends by a raw exit system call.
 */
#include <linux/futex.h>
#include <sys/syscall.h>

#include "agent/collector.h"
#include "agent/registry.h"
#include "agent/sandbox.h"
#include "agent/wrap/wait.h"

/* These have the same numbers on every processor, and older headers lack them. */
enum {
    CALL_FUTEX_WAITV = 449,
    CALL_FUTEX_WAKE = 454,
    CALL_FUTEX_WAIT = 455,
};

#define NEXT_SYSCALL() CALL_SYSCALL(next_function(REAL_syscall))

static long wait_in_call(SYSCALL_PARAMETERS, struct wait wait)
{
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

SLOW_PATH long wait_on(SYSCALL_PARAMETERS, enum kind kind)
{
    return wait_in_call(SYSCALL_ARGUMENTS,
                        (struct wait){{(void *)a, kind, .shared = !(b & FUTEX_PRIVATE_FLAG)},
                                      .expected = (uint32_t)c,
                                      .timed = d != 0});
}

/* The calls of Linux 5.16 and 6.7, whose flags are in other places. */
SLOW_PATH long new_futex_call(SYSCALL_PARAMETERS)
{
    if (guard_is_held)
        return NEXT_SYSCALL();
    if (number == CALL_FUTEX_WAKE) {
        report_release((void *)a, KIND_FUTEX);
        return NEXT_SYSCALL();
    }
    if (number == CALL_FUTEX_WAIT)
        return wait_in_call(SYSCALL_ARGUMENTS, (struct wait){{(void *)a, KIND_FUTEX,
                                                              .shared = !(d & FUTEX_PRIVATE_FLAG)},
                                                             .expected = (uint32_t)b,
                                                             .timed = e != 0});
    return wait_in_call(SYSCALL_ARGUMENTS, (struct wait){{(void *)a, .kind = KIND_FUTEX},
                                                         .vector_size = (uint32_t)b,
                                                         .timed = d != 0});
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
    if ((event_subscriptions() & SUBSCRIBE_NEW_FUTEX_CALLS) &&
        (number == CALL_FUTEX_WAITV || number == CALL_FUTEX_WAKE || number == CALL_FUTEX_WAIT))
        return new_futex_call(SYSCALL_ARGUMENTS);
    if (number == SYS_seccomp || number == SYS_prctl)
        sandbox_note_call(number, a);
    return number == SYS_exit ? exit_thread(SYSCALL_ARGUMENTS) : NEXT_SYSCALL();
}
