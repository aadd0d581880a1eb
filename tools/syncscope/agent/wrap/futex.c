/* Futex calls made through syscall(3), as libstdc++, libc++ and Rust make them. */
#include <linux/futex.h>
#include <sys/syscall.h>

#include "agent/collector.h"
#include "agent/wrap/wrap.h"

#define ARGUMENTS long number, long a, long b, long c, long d, long e, long f
#define PASS_ON() ((long (*)(ARGUMENTS))real_function(REAL_syscall))(number, a, b, c, d, e, f)

SLOW_PATH long wait_on(ARGUMENTS, enum kind kind)
{
    const struct wait wait = {{(void *)a, kind, .shared = !(b & FUTEX_PRIVATE_FLAG)},
                              .expected = (uint32_t)c,
                              .timed = d != 0};

    wait_begins(&wait);

    const long result = PASS_ON();
    /* With EAGAIN the word changed as the thread went to sleep, which is a very short wait. */
    (void)wait_ends(&wait, result >= 0 || errno == EAGAIN ? 0 : errno);
    return result;
}

SLOW_PATH long futex_call(ARGUMENTS)
{
    const int operation = (int)b & FUTEX_CMD_MASK;

    /* libsync tells us of its waits itself. */
    if (guard_is_held || (!EXPLORES && operation == FUTEX_WAIT_BITSET && e == SYNC_IMPL_FUTEX_MARK))
        return PASS_ON();
    switch (operation) {
    case FUTEX_WAIT:
    case FUTEX_WAIT_BITSET:
    case FUTEX_WAIT_REQUEUE_PI:
        return wait_on(number, a, b, c, d, e, f, KIND_FUTEX);
    case FUTEX_LOCK_PI:
    case FUTEX_LOCK_PI2:
        return wait_on(number, a, b, c, d, e, f, KIND_PI_FUTEX);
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
    return PASS_ON();
}

SLOW_PATH long exit_thread(ARGUMENTS)
{
    collector_thread_vanishes();
    return PASS_ON();
}

/* Not variadic, so that any other call is passed on by a jump: vfork and clone need that. */
WRAPPER long wrap_syscall(ARGUMENTS) __asm__("syscall");

long wrap_syscall(ARGUMENTS)
{
    if (number == SYS_futex)
        return futex_call(number, a, b, c, d, e, f);
    return number == SYS_exit ? exit_thread(number, a, b, c, d, e, f) : PASS_ON();
}
