/* Queues a signal again, without disturbing the order of real-time signals. */
#include "agent/signal_deferral.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "agent/guard.h"
#include "agent/real.h"

_Static_assert(NSIG <= 65, "the signals must fit in guard_blocked_signals");

/*
 * Real-time signals of one number must be delivered in order, but one that is queued again goes to
 * the back. So the deferred signal is saved here, and a placeholder is queued instead. Each signal
 * that arrives before the placeholder is swapped with the saved one, which shifts them all by one
 * place. All zero means that none is saved.
 */
static AGENT_THREAD_LOCAL siginfo_t saved;

/* A child of fork inherits `saved`, but not the pending placeholder. */
static AGENT_THREAD_LOCAL pid_t saved_in_process;

static bool has_saved(void)
{
    return saved.si_signo && saved_in_process == getpid();
}

static bool queue_again(int number, const siginfo_t *info)
{
    const bool saves = number >= SIGRTMIN && !has_saved();
    siginfo_t queued = *info;

    if (saves) {
        queued.si_code = SI_QUEUE;
        queued.si_value.sival_ptr = &saved;
    }
    if (syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), number, &queued) != 0)
        return false;
    if (saves) {
        saved = *info;
        saved_in_process = getpid();
    }
    return true;
}

/* It is not inlined, so that other signals do not pay for its stack frame. */
static __attribute__((noinline)) void swap_with_saved(siginfo_t *info)
{
    const siginfo_t arrived = *info;
    const bool is_placeholder = arrived.si_code == SI_QUEUE && arrived.si_value.sival_ptr == &saved;

    *info = saved;
    saved = is_placeholder ? (siginfo_t){0} : arrived;
}

void signal_restore_order(int number, siginfo_t *info)
{
    if (saved.si_signo == number && has_saved())
        swap_with_saved(info);
}

/*
 * The interrupted code resumes with all asynchronous signals blocked, not only this one. Otherwise
 * another signal's handler could unblock this one, and block it again by returning.
 */
bool signal_defer(int number, const siginfo_t *info, ucontext_t *interrupted)
{
    sigset_t all;
    sigset_t old;

    sigfillset(&all);
    (void)REAL(pthread_sigmask)(SIG_BLOCK, &all, &old);
    if (!queue_again(number, info)) {
        (void)REAL(pthread_sigmask)(SIG_SETMASK, &old, NULL);
        return false;
    }
    for (int other = 1; other < NSIG; other++) {
        if (!signal_is_synchronous(other) && sigismember(&all, other) == 1 &&
            !sigismember(&interrupted->uc_sigmask, other)) {
            sigaddset(&interrupted->uc_sigmask, other);
            guard_blocked_signals |= UINT64_C(1) << (other - 1);
        }
    }
    return true;
}
