#include "agent/signals.h"

#include <sys/syscall.h>
#include <ucontext.h>

#include "agent/modules.h"
#include "agent/process.h"
#include "agent/real.h"
#include "model/status.h"

/* So that the signals fit in guard_blocked_signals. */
_Static_assert(NSIG <= 65, "too many signals");

/* The program's action for each signal, which counts while the kernel has the trampoline. */
static struct program_action {
    signal_handler_t *_Atomic handler; /* it may take only the first argument */
    _Atomic bool takes_info, has_come;
} actions[NSIG];

/* 0 until the agent starts. A child of vfork shares the table above, and must not write it. */
static _Atomic pid_t own_process;
static signal_handler_t *_Atomic crash_handler;

/* These come of the instruction that the thread is at, and so cannot wait. */
static bool is_synchronous(int number)
{
    return signal_means_crash(number) || number == SIGSYS;
}

static signal_handler_t trampoline;

/* With SA_RESETHAND, the kernel has put back the default action. */
static void undo_reset(int number)
{
    struct sigaction action;

    if (REAL(sigaction)(number, NULL, &action) == 0 && action.sa_handler == SIG_DFL &&
        ((unsigned)action.sa_flags & SA_RESETHAND)) {
        action.sa_sigaction = trampoline;
        (void)REAL(sigaction)(number, &action, NULL);
    }
}

/*
 * Real-time signals of one number must arrive in order, and one that is queued again would go last.
 * So it is kept here, and a marker is queued. Each that arrives before the marker is swapped with
 * the one that is kept. All zero is none.
 */
static AGENT_THREAD_LOCAL siginfo_t kept;
static AGENT_THREAD_LOCAL pid_t keeper; /* a child of fork gets no marker for its parent's */

static bool keeps_any(void)
{
    return kept.si_signo && keeper == getpid();
}

static bool queue_again(int number, const siginfo_t *info)
{
    const bool keeps = number >= SIGRTMIN && !keeps_any();
    siginfo_t queued = *info;

    if (keeps) {
        queued.si_code = SI_QUEUE;
        queued.si_value.sival_ptr = &kept;
    }
    if (syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), number, &queued) != 0)
        return false;
    if (keeps) {
        kept = *info;
        keeper = getpid();
    }
    return true;
}

static __attribute__((noinline)) void restore_order(siginfo_t *info)
{
    const siginfo_t arrived = *info;
    const bool is_marker = arrived.si_code == SI_QUEUE && arrived.si_value.sival_ptr == &kept;

    *info = kept;
    kept = is_marker ? (siginfo_t){0} : arrived;
}

/*
 * Makes the signal pending again, and has the interrupted code go on with it blocked. The others
 * are blocked too: a handler that unblocked this one would block it again by returning.
 */
static __attribute__((noinline)) bool put_off(int number, const siginfo_t *info,
                                              ucontext_t *interrupted)
{
    sigset_t all;
    sigset_t old;

    sigfillset(&all);
    (void)pthread_sigmask(SIG_BLOCK, &all, &old);
    if (!queue_again(number, info)) {
        (void)pthread_sigmask(SIG_SETMASK, &old, NULL);
        return false;
    }
    undo_reset(number);
    for (int other = 1; other < NSIG; other++) {
        if (!is_synchronous(other) && sigismember(&all, other) == 1 &&
            !sigismember(&interrupted->uc_sigmask, other)) {
            sigaddset(&interrupted->uc_sigmask, other);
            guard_blocked_signals |= UINT64_C(1) << (other - 1);
        }
    }
    return true;
}

/* No signal may be put off here, since the trampoline's return brings back the old mask. */
static __attribute__((noinline)) void return_to_fork(void)
{
    const int saved_errno = errno;
    sigset_t all;

    sigfillset(&all);
    (void)pthread_sigmask(SIG_BLOCK, &all, NULL);
    agent_return_to_fork();
    errno = saved_errno;
}

static void trampoline(int number, siginfo_t *info, void *context)
{
    /* Pairs with the release in set_action(). */
    signal_handler_t *handler =
        atomic_load_explicit(&actions[number].handler, memory_order_acquire);

    atomic_store_explicit(&actions[number].has_come, true, memory_order_relaxed);
    if (kept.si_signo == number && keeps_any())
        restore_order(info);
    if (agent_leave_fork()) {
        handler(number, info, context);
        return_to_fork();
        return;
    }
    if (guard_is_held) {
        const int saved_errno = errno;
        const bool is_put_off = put_off(number, info, context);

        errno = saved_errno;
        if (is_put_off)
            return;
    }
    handler(number, info, context);
}

static bool is_function(sighandler_t handler)
{
    return handler != SIG_DFL && handler != SIG_IGN;
}

/* What the kernel has, as the program is to see it. */
static void translate(struct sigaction *action, signal_handler_t *handler, bool takes_info)
{
    if (action->sa_sigaction == trampoline) {
        action->sa_sigaction = handler;
        action->sa_flags &= takes_info ? ~0 : ~SA_SIGINFO;
    } else if (is_function(action->sa_handler) &&
               action->sa_sigaction == atomic_load_explicit(&crash_handler, memory_order_relaxed)) {
        *action = (struct sigaction){.sa_handler = SIG_DFL};
    }
}

static bool needs_trampoline(int number, const struct sigaction *action)
{
    return !is_synchronous(number) && is_function(action->sa_handler) &&
           action->sa_sigaction != trampoline &&
           atomic_load_explicit(&own_process, memory_order_relaxed) == getpid();
}

static bool needs_crash_handler(int number, const struct sigaction *action)
{
    return signal_means_crash(number) && action->sa_handler == SIG_DFL &&
           atomic_load_explicit(&crash_handler, memory_order_relaxed);
}

/* The call can fail only for a signal that never reaches the trampoline, or for a bad pointer. */
static int set_action(int number, const struct sigaction *given, struct sigaction *old)
{
    struct program_action *own = &actions[number];
    signal_handler_t *old_handler = atomic_load_explicit(&own->handler, memory_order_relaxed);
    bool took_info = atomic_load_explicit(&own->takes_info, memory_order_relaxed);
    struct sigaction action = given ? *given : (struct sigaction){0};

    if (given && needs_trampoline(number, given)) {
        /* Pairs with the acquire in trampoline(), which may be installed already. */
        old_handler =
            atomic_exchange_explicit(&own->handler, given->sa_sigaction, memory_order_release);
        took_info = atomic_exchange_explicit(&own->takes_info, given->sa_flags & SA_SIGINFO,
                                             memory_order_relaxed);
        action.sa_sigaction = trampoline;
        action.sa_flags |= SA_SIGINFO;
    } else if (given && needs_crash_handler(number, given)) {
        action.sa_sigaction = atomic_load_explicit(&crash_handler, memory_order_relaxed);
        action.sa_flags = SA_ONSTACK | SA_SIGINFO;
        sigfillset(&action.sa_mask);
    }

    const int result = REAL(sigaction)(number, given ? &action : NULL, old);
    if (result == 0 && old)
        translate(old, old_handler, took_info);
    return result;
}

/* For an action that did not come through set_action(). */
static void adopt(int number)
{
    const int saved_errno = errno;
    struct sigaction action;

    if (REAL(sigaction)(number, NULL, &action) == 0 &&
        (needs_trampoline(number, &action) || needs_crash_handler(number, &action)))
        (void)set_action(number, &action, NULL);
    errno = saved_errno;
}

void signals_after_fork(void)
{
    atomic_store_explicit(&own_process, getpid(), memory_order_relaxed);
}

void signals_start(void)
{
    signals_after_fork();
    for (int number = 1; number < NSIG; number++)
        adopt(number);
}

void signals_catch_crashes(signal_handler_t *handler)
{
    atomic_store_explicit(&crash_handler, handler, memory_order_relaxed);
    for (int number = 1; number < NSIG; number++) {
        if (signal_means_crash(number))
            adopt(number);
    }
}

static bool is_signal(int number)
{
    return number > 0 && number < NSIG;
}

WRAPPER int sigaction(int sig, const struct sigaction *act, struct sigaction *oact)
{
    return is_signal(sig) ? set_action(sig, act, oact) : REAL(sigaction)(sig, act, oact);
}

/* Each of these calls has flags of its own, so libc installs the handler, and we then adopt it. */
static sighandler_t install(__typeof__(signal) *real, int number, sighandler_t handler)
{
    struct sigaction old = {.sa_handler = real(number, handler)};

    if (old.sa_handler == SIG_ERR)
        return SIG_ERR;
    translate(&old, atomic_load_explicit(&actions[number].handler, memory_order_relaxed), true);
    adopt(number);
    return old.sa_handler;
}

#define WRAP_INSTALLER(name, same_as)                                                         \
    WRAPPER sighandler_t wrap_##name(int number, sighandler_t handler) __asm__(#name);        \
                                                                                              \
    sighandler_t wrap_##name(int number, sighandler_t handler)                                \
    {                                                                                         \
        return install((__typeof__(signal) *)real_function(REAL_##same_as), number, handler); \
    }

WRAP_INSTALLER(signal, signal)
WRAP_INSTALLER(bsd_signal, signal)
WRAP_INSTALLER(ssignal, signal)
WRAP_INSTALLER(sysv_signal, sysv_signal)
WRAP_INSTALLER(__sysv_signal, sysv_signal) /* which is signal() in strict ISO C */
WRAP_INSTALLER(sigset, sigset)

/* glibc refuses the two numbers that it uses itself, and a handler of our own does not count. */
bool signal_is_handled(int number, bool that_interrupts)
{
    struct sigaction action;

    return is_signal(number) && set_action(number, NULL, &action) == 0 &&
           is_function(action.sa_handler) && !(that_interrupts && (action.sa_flags & SA_RESTART)) &&
           module_at((uintptr_t)action.sa_handler) != module_at((uintptr_t)trampoline);
}

bool any_signal_has_come(uint64_t signals)
{
    for (; signals; signals &= signals - 1) {
        if (atomic_load_explicit(&actions[__builtin_ctzll(signals) + 1].has_come,
                                 memory_order_relaxed))
            return true;
    }
    return false;
}

bool program_has_handler(bool that_interrupts)
{
    for (int number = 1; number < NSIG; number++) {
        if (!is_synchronous(number) && number != SIGPIPE &&
            signal_is_handled(number, that_interrupts))
            return true;
    }
    return false;
}
