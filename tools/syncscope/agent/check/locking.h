/*
 * Tracks the locks that each thread holds. The inline handlers in lock_handlers.h call these. Each
 * enters the guard itself, preserves errno, and is async-signal-safe.
 */
#ifndef SYNCSCOPE_AGENT_CHECK_LOCKING_H
#define SYNCSCOPE_AGENT_CHECK_LOCKING_H

#include "agent/events.h"

/*
 * The calling thread has just acquired the lock. `caller` is a hint for the call-site cache.
 * Returns 0, so that a wrapper can end in a tail call to it.
 */
int locking_acquired(const volatile void *lock, struct lock_mode mode, uintptr_t caller);

/* A lock or unlock call has failed. */
void locking_failed(const volatile void *lock, struct lock_mode mode);

/* The calling thread is about to unlock the lock. */
void locking_releasing(const volatile void *lock, struct lock_mode mode);

/* libsync is about to abort, because the caller relocks the lock or else does not hold it. */
void locking_misused(const volatile void *lock, struct lock_mode mode, bool relocks);

/* Records the name of a libsync lock. */
void locking_named(const struct object *object);

#endif
