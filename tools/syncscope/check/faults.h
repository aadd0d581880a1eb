/* The findings that one call shows, on the thread that makes it. Call these inside the guard. */
#ifndef SYNCSCOPE_CHECK_FAULTS_H
#define SYNCSCOPE_CHECK_FAULTS_H

#include "check/order.h"
#include "check/threads.h"

/* The thread has read-locked something that is not among its holds. */
extern AGENT_HIDDEN AGENT_THREAD_LOCAL bool has_missed_read;

cycle_sink_t report_cycle;

/* The thread reads a lock that prefers writers, and `held` is its first hold on it. */
void report_reread(struct checked_thread *thread, const struct hold *held,
                   const struct hold *taken);

/* A relock that does not block, for the given cause. */
void report_relock(struct checked_thread *thread, const volatile void *lock, struct grip grip,
                   enum cause cause);

/* The thread is about to unlock what it has no hold on. `aborts` if libsync knows that to be wrong.
 */
void judge_unlock(struct checked_thread *thread, const volatile void *lock, struct grip grip,
                  bool aborts);

/* The object is about to go. `how` points to an enum discarding. */
void judge_discard(void *how, struct known_object *object);

/* Returns whether the thread ends with a lock. */
bool judge_exit(struct checked_thread *thread);

#endif
