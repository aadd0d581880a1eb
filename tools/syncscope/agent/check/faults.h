/* The findings that one call shows, on the thread that makes it. Call these inside the guard. */
#ifndef SYNCSCOPE_AGENT_CHECK_FAULTS_H
#define SYNCSCOPE_AGENT_CHECK_FAULTS_H

#include "agent/check/order.h"
#include "agent/check/threads.h"

/* The thread has read-locked something that is not among its holds. */
extern AGENT_HIDDEN AGENT_THREAD_LOCAL bool has_missed_read;

cycle_sink_t report_cycle;

/* What the calling thread does to a lock, and who else holds it, if anyone. */
struct deed {
    enum finding_kind kind;
    enum cause cause;
    enum event_kind event_kind;
    const volatile void *lock;
    struct lock_mode mode;
    struct checked_thread *holder;
};

void report_deed(struct checked_thread *thread, struct deed deed);

/* By its bytes. A lock of a kind that we cannot read may always be held. */
bool lock_may_be_held(const volatile void *lock, enum kind kind);

/* The thread reads a lock that prefers writers, and `held` is its first hold on it. */
void report_reread(struct checked_thread *thread, const struct hold *held,
                   const struct hold *taken);

/* A relock that does not block, for the given cause. */
void report_relock(struct checked_thread *thread, const volatile void *lock, struct lock_mode mode,
                   enum cause cause);

/*
 * The thread is about to unlock what it has no hold on. `aborts` if libsync knows that to be wrong.
 */
void judge_unlock(struct checked_thread *thread, const volatile void *lock, struct lock_mode mode,
                  bool aborts);

/*
 * A call of the thread's has failed. The lock may be destroyed, or held by a thread that has ended.
 */
void judge_failure(struct checked_thread *thread, const volatile void *lock, struct lock_mode mode,
                   bool has_waited);

/* Returns whether the thread ends with a lock. */
bool judge_exit(struct checked_thread *thread);

#endif
