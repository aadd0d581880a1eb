/*
 * The part of the event stream (see events.h) that is on the fast path of a lock, where even a call
 * to an empty function would cost too much.
 *
 * Each consumer has a header that defines all the functions below. The wrappers are compiled once
 * for each agent, with EVENT_HANDLERS naming that header, so an event that the consumer ignores
 * costs nothing. A handler is always inlined into its wrapper: __builtin_return_address(0) and
 * __builtin_dwarf_cfa() in it describe the program's call.
 */
#ifndef SYNCSCOPE_AGENT_INLINE_EVENTS_H
#define SYNCSCOPE_AGENT_INLINE_EVENTS_H

#include "agent/events.h"

#define INLINE_EVENT static inline __attribute__((always_inline))

/* A call that tries to acquire the lock has begun. */
INLINE_EVENT void event_lock_begins(const volatile void *lock);

/*
 * That call has ended with `error`, which is 0 or an errno value. Returns `error`, so that a
 * wrapper can end in a tail call.
 */
INLINE_EVENT int event_lock_ends(const volatile void *lock, struct lock_mode mode, int error);

/* The calling thread has acquired a libsync lock. There is no wrapper, and so no begin or end. */
INLINE_EVENT void event_lock_is_acquired(const volatile void *lock, struct lock_mode mode);

/* The calling thread is about to unlock the lock, perhaps as part of a condvar wait. */
INLINE_EVENT void event_unlock_begins(const volatile void *lock, struct lock_mode mode);

/*
 * The unlock call has ended with `error`. Returns `error`. It is omitted where an unlock cannot
 * fail: for a spinlock, a once, a libsync lock, and a mutex that the wrapper unlocks inline.
 */
INLINE_EVENT int event_unlock_ends(const volatile void *lock, struct lock_mode mode, int error);

/* A wait on a pthread condvar has ended, and has locked this mutex again unless the call failed. */
INLINE_EVENT void event_condvar_relocks(const volatile void *mutex);

/* libsync is about to abort, because the caller relocks the lock or else does not hold it. */
INLINE_EVENT void event_lock_is_misused(const volatile void *lock, struct lock_mode mode,
                                        bool relocks);

/* The program has given this libsync lock a name. */
INLINE_EVENT void event_lock_is_named(const struct object *lock);

enum release_filter {
    RELEASES_NONE,
    RELEASES_THAT_WAKE, /* the wrapper may omit a release that it knows to have no waiter */
    RELEASES_ALL,
};

/* Which releases of the object the consumer wants event_releases() for, at this moment. */
INLINE_EVENT enum release_filter event_release_filter(const volatile void *object, enum kind kind);

/* The value for `taken_at` in struct release. It may be 0. */
INLINE_EVENT uintptr_t event_lock_site(const volatile void *lock);

/* Some events take work to produce. A consumer subscribes to those that it needs. */
enum subscription {
    /* event_wait_ends() for a semaphore wait or a join that is left by cancellation or longjmp. */
    SUBSCRIBE_ABANDONED_WAITS = 1 << 0,
    /*
     * event_wait_begins() before every call that might block, even if it most likely will not.
     * Otherwise a thread that loses the race into pthread_once reports its wait only afterwards.
     */
    SUBSCRIBE_POSSIBLE_WAITS = 1 << 1,
    /*
     * The waits and releases that libsync reports to an observer. Otherwise libsync runs the code
     * that it runs with no observer, and its waits are reported as plain futex waits.
     */
    SUBSCRIBE_LIBSYNC_WAITS = 1 << 2,
    /* Every lock, unlock, wake and misuse in a checked build of libsync. */
    SUBSCRIBE_LIBSYNC_LOCKING = 1 << 3,
    /* The system calls futex_waitv, futex_wait and futex_wake. */
    SUBSCRIBE_NEW_FUTEX_CALLS = 1 << 4,
};

/* A constant: the union of the consumer's subscriptions. */
INLINE_EVENT unsigned event_subscriptions(void);

#include EVENT_HANDLERS

#endif
