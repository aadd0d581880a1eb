/*
 * The signals that the program's threads send one another.
 *
 * The kernel would run a handler at once, beside the thread that is running. So a signal that has a
 * handler, and that its target does not block, is kept here, and the target raises it on itself
 * when it is next chosen. Any other signal goes to the kernel, which runs no code of the program's
 * for it until the target unblocks it or waits for it.
 */
#ifndef SYNCSCOPE_AGENT_EXPLORE_SIGNAL_DELIVERY_H
#define SYNCSCOPE_AGENT_EXPLORE_SIGNAL_DELIVERY_H

#include <signal.h>

#include "agent/explore/thread_table.h"

/* The signal of the timer in spins.c. By default gdb passes it on without stopping or printing. */
#define TICK_SIGNAL SIGVTALRM

/* How many signals the run's threads have sent. A thread that waits for one looks when it changes.
 */
extern AGENT_HIDDEN uint32_t signals_sent;

/*
 * The calling thread is sending the signal to `target`, or to the process if that is NULL. Returns
 * true if the signal has been kept, and false if the caller must make the real call.
 */
bool signals_send(struct explored_thread *target, const siginfo_t *info);

/* Runs the handlers of the calling thread's kept signals. Returns whether all have SA_RESTART. */
bool signals_deliver(void);

/* Runs the handlers of those in the kernel that `mask` does not block. Returns whether any ran. */
bool signals_deliver_unmasked(const sigset_t *mask);

/* Signal 1 is the lowest bit. */
uint64_t signal_bits(const sigset_t *set);

/*
 * These surround a wait that has a mask of its own, or takes signals without their handlers. No
 * handler runs for those that are `blocked`, and the thread can take those that are `awaited`.
 */
void signals_begin_wait(const sigset_t *blocked, uint64_t awaited, sigset_t *old_mask);
void signals_end_wait(const sigset_t *old_mask);

/* The calling thread has taken a signal without a handler, as sigwait does. */
void signals_note_taken(void);

#endif
