/*
 * The findings that a single call reveals, on the thread that makes it. Call these inside the
 * guard.
 */
#ifndef SYNCSCOPE_AGENT_CHECK_MISUSE_H
#define SYNCSCOPE_AGENT_CHECK_MISUSE_H

#include "agent/check/threads.h"

/* The calling thread has taken a read lock that could not be recorded among its holds. */
extern AGENT_HIDDEN AGENT_THREAD_LOCAL bool has_missed_read;

/* What the calling thread does wrong, and to which lock. */
struct misuse {
    enum finding_kind kind;
    enum cause cause;
    enum event_kind event_kind;
    const volatile void *lock;
    struct lock_mode mode;
    struct checked_thread *holder; /* or NULL */
};

void report_misuse(struct checked_thread *thread, struct misuse misuse);

/* The thread relocks a lock that it holds, and the call does not block, for the given cause. */
void report_relock(struct checked_thread *thread, const volatile void *lock, struct lock_mode mode,
                   enum cause cause);

/* Reads the lock's memory. Returns true for a kind of lock whose state cannot be read. */
bool lock_may_be_held(const volatile void *lock, enum kind kind);

/*
 * The thread is about to unlock a lock on which it has no hold. `aborts` means that libsync has
 * itself found the call to be wrong.
 */
void check_unlock_without_hold(struct checked_thread *thread, const volatile void *lock,
                               struct lock_mode mode, bool aborts);

/*
 * A lock or unlock call has failed or timed out. Reports it if the lock has been destroyed, or is
 * held by a thread that has exited.
 */
void check_failed_call(struct checked_thread *thread, const volatile void *lock,
                       struct lock_mode mode, bool has_waited);

/* Drops the holds that a thread may have as it exits, and sends a note if any others remain. */
void check_thread_exit(struct checked_thread *thread);

#endif
