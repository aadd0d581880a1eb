/*
 * Keeps the agent from seeing itself. Its own locks, the unwinder, and any signal handler that
 * interrupts it all call the wrappers; inside the guard those only pass the call on.
 */
#ifndef SYNCSCOPE_AGENT_GUARD_H
#define SYNCSCOPE_AGENT_GUARD_H

#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>

/* Any other model may call malloc on first use. */
#define AGENT_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))
#define AGENT_HIDDEN __attribute__((visibility("hidden")))

extern AGENT_HIDDEN AGENT_THREAD_LOCAL bool guard_is_held;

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

static inline void guard_leave_briefly(void)
{
    atomic_signal_fence(memory_order_seq_cst); /* as above */
    guard_is_held = false;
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
