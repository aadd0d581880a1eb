/*
 * Marks the stretches in which a thread runs the agent's own code. The agent's locks and its
 * unwinder call the wrappers, and inside the guard those only pass the call on.
 *
 * A handler of the program's does not run inside the guard: signals.c puts its signal off until the
 * thread leaves. So a handler finds the agent's records whole, and a collector that stops threads
 * with a signal stops none that holds a lock of the agent's.
 */
#ifndef SYNCSCOPE_AGENT_GUARD_H
#define SYNCSCOPE_AGENT_GUARD_H

#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Any other model may call malloc on first use. */
#define AGENT_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))
#define AGENT_HIDDEN __attribute__((visibility("hidden")))

extern AGENT_HIDDEN AGENT_THREAD_LOCAL bool guard_is_held;

/* The signals that are blocked until the thread leaves. Signal 1 has the lowest bit. */
extern AGENT_HIDDEN AGENT_THREAD_LOCAL volatile uint64_t guard_blocked_signals;

/* Returns 0, so that a caller can end in a jump to it. */
int guard_unblock_signals(void);

struct guard {
    int saved_errno;
};

/* For a path that does not touch errno. Returns false if the thread is inside already. */
static inline bool guard_enter_briefly(void)
{
    if (guard_is_held)
        return false;
    guard_is_held = true;
    atomic_signal_fence(memory_order_seq_cst); /* pairs with a handler's own entry */
    return true;
}

/* Returns 0, as guard_unblock_signals() does. */
static inline int guard_leave_briefly(void)
{
    atomic_signal_fence(memory_order_seq_cst); /* both as above */
    guard_is_held = false;
    atomic_signal_fence(memory_order_seq_cst);
    return __builtin_expect(guard_blocked_signals != 0, 0) ? guard_unblock_signals() : 0;
}

/* Returns false if the thread is inside already; then guard_leave() must not follow. */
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
