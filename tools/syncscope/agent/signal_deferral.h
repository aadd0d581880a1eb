/*
 * Defers a signal that arrives while its thread is inside the guard. The signal is made pending
 * again, and stays blocked until guard_leave(). Only the trampoline in signals.c calls these.
 */
#ifndef SYNCSCOPE_AGENT_SIGNAL_DEFERRAL_H
#define SYNCSCOPE_AGENT_SIGNAL_DEFERRAL_H

#include <signal.h>
#include <stdbool.h>
#include <ucontext.h>

#include "model/status.h"

/* These signals are caused by the instruction that the thread is at, and cannot be deferred. */
static inline bool signal_is_synchronous(int number)
{
    return signal_means_crash(number) || number == SIGSYS;
}

/*
 * Takes a handler's three arguments. On success every signal is blocked, and the handler must
 * return. Returns false if the kernel would not queue the signal. It may change errno.
 */
bool signal_defer(int number, const siginfo_t *info, ucontext_t *interrupted);

/*
 * Call for every signal that arrives. If an earlier real-time signal of that number was deferred,
 * this replaces `info` with the one that is next in the original order.
 */
void signal_restore_order(int number, siginfo_t *info);

#endif
