/*
 * The recursion guard. A thread is *inside the guard* while it runs the agent's own code. The
 * agent's locks and its unwinder call wrapped functions, and inside the guard the wrappers only
 * pass those calls on.
 *
 * The program's signal handlers do not run inside the guard: signals.c defers a signal until the
 * thread leaves. So a handler never finds the agent's data half updated, and a garbage collector
 * that stops threads with a signal never stops one that holds a lock of the agent's.
 */
#ifndef SYNCSCOPE_AGENT_GUARD_H
#define SYNCSCOPE_AGENT_GUARD_H

#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Any other TLS model may call malloc on first use. */
#define AGENT_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))
#define AGENT_HIDDEN __attribute__((visibility("hidden")))

extern AGENT_HIDDEN AGENT_THREAD_LOCAL bool guard_is_held;

/*
 * The signals that were blocked to defer one, until the thread leaves. Signal 1 is the lowest bit.
 */
extern AGENT_HIDDEN AGENT_THREAD_LOCAL volatile uint64_t guard_blocked_signals;

/* Unblocks those signals. Returns 0, so that a wrapper that returns 0 can tail-call it. */
int guard_unblock_signals(void);

struct guard {
    int saved_errno;
};

/*
 * Enters without saving errno, for a path that does not change it. Returns false if the thread is
 * already inside.
 */
static inline bool guard_enter_briefly(void)
{
    if (guard_is_held)
        return false;
    guard_is_held = true;
    atomic_signal_fence(memory_order_seq_cst); /* pairs with a signal handler's read of the flag */
    return true;
}

/* Returns 0, as guard_unblock_signals() does. */
static inline int guard_leave_briefly(void)
{
    atomic_signal_fence(memory_order_seq_cst); /* both fences pair as in guard_enter_briefly() */
    guard_is_held = false;
    atomic_signal_fence(memory_order_seq_cst);
    return __builtin_expect(guard_blocked_signals != 0, 0) ? guard_unblock_signals() : 0;
}

/* Returns false if the thread is already inside. guard_leave() must not follow in that case. */
static inline bool guard_enter(struct guard *guard)
{
    if (!guard_enter_briefly())
        return false;
    guard->saved_errno = errno;
    return true;
}

static inline void guard_leave(const struct guard *guard)
{
    errno = guard->saved_errno;
    guard_leave_briefly();
}

#endif
