/* The signal trampoline, and the wrappers of sigaction and signal that install and hide it. */
#include "agent/signals.h"

#include "agent/fork.h"
#include "agent/modules.h"
#include "agent/real.h"
#include "agent/signal_deferral.h"
#include "model/status.h"

/* The program's own action for each signal. It applies while the trampoline is installed. */
static struct program_action {
    signal_handler_t *_Atomic handler; /* it may be a one-argument handler */
    _Atomic bool takes_info, has_arrived;
} actions[NSIG];

/*
 * 0 until the agent starts. A child of vfork shares the table above with its parent, and this tells
 * it not to write there.
 */
static _Atomic pid_t own_process;
static signal_handler_t *_Atomic crash_handler;

static signal_handler_t trampoline;

/*
 * With SA_RESETHAND the kernel has just restored the default action. A deferred signal needs the
 * trampoline once more.
 */
static void undo_reset(int number)
{
    struct sigaction action;

    if (REAL(sigaction)(number, NULL, &action) == 0 && action.sa_handler == SIG_DFL &&
        ((unsigned)action.sa_flags & SA_RESETHAND)) {
        action.sa_sigaction = trampoline;
        (void)REAL(sigaction)(number, &action, NULL);
    }
}

/* It is not inlined, so that the trampoline needs little stack and can jump to the handler. */
static __attribute__((noinline)) bool defer(int number, const siginfo_t *info, void *context)
{
    const int saved_errno = errno;
    const bool is_deferred = signal_defer(number, info, context);

    if (is_deferred)
        undo_reset(number);
    errno = saved_errno;
    return is_deferred;
}

/*
 * Signals are blocked first. If one were deferred now, the return from the trampoline would restore
 * the old mask and unblock it inside the guard.
 */
static __attribute__((noinline)) void resume_fork(void)
{
    const int saved_errno = errno;
    sigset_t all;

    sigfillset(&all);
    (void)REAL(pthread_sigmask)(SIG_BLOCK, &all, NULL);
    fork_resume();
    errno = saved_errno;
}

static void trampoline(int number, siginfo_t *info, void *context)
{
    /* Pairs with the release in set_action(). */
    signal_handler_t *handler =
        atomic_load_explicit(&actions[number].handler, memory_order_acquire);

    atomic_store_explicit(&actions[number].has_arrived, true, memory_order_relaxed);
    signal_restore_order(number, info);
    if (fork_suspend()) {
        handler(number, info, context);
        resume_fork();
        return;
    }
    if (!guard_is_held || !defer(number, info, context))
        handler(number, info, context);
}

static bool is_function(sighandler_t handler)
{
    return handler != SIG_DFL && handler != SIG_IGN;
}

/* Turns an action that the kernel reported into the one that the program believes is set. */
static void hide_own_handlers(struct sigaction *action, signal_handler_t *handler, bool takes_info)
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
    return !signal_is_synchronous(number) && is_function(action->sa_handler) &&
           action->sa_sigaction != trampoline &&
           atomic_load_explicit(&own_process, memory_order_relaxed) == getpid();
}

static bool needs_crash_handler(int number, const struct sigaction *action)
{
    return signal_means_crash(number) && action->sa_handler == SIG_DFL &&
           atomic_load_explicit(&crash_handler, memory_order_relaxed);
}

/*
 * The table is written before the real call, and is not restored if that fails. It can fail only
 * for a signal that never reaches the trampoline, or for a bad pointer.
 */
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
        hide_own_handlers(old, old_handler, took_info);
    return result;
}

/* Puts our handler in front of an action that was not installed through set_action(). */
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

/*
 * Each variant of signal() chooses its own flags. So libc installs the handler, and we then adopt
 * it.
 */
static sighandler_t install(__typeof__(signal) *real, int number, sighandler_t handler)
{
    struct sigaction old = {.sa_handler = real(number, handler)};

    if (old.sa_handler == SIG_ERR)
        return SIG_ERR;
    hide_own_handlers(&old, atomic_load_explicit(&actions[number].handler, memory_order_relaxed),
                      true);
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

/*
 * The query fails for the two signals that glibc reserves. The agent's own handlers do not count.
 */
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
        if (atomic_load_explicit(&actions[__builtin_ctzll(signals) + 1].has_arrived,
                                 memory_order_relaxed))
            return true;
    }
    return false;
}

bool program_has_handler(bool that_interrupts)
{
    for (int number = 1; number < NSIG; number++) {
        if (!signal_is_synchronous(number) && number != SIGPIPE &&
            signal_is_handled(number, that_interrupts))
            return true;
    }
    return false;
}

bool program_has_set_handler(void)
{
    for (int number = 1; number < NSIG; number++) {
        if (atomic_load_explicit(&actions[number].handler, memory_order_relaxed))
            return true;
    }
    return false;
}
