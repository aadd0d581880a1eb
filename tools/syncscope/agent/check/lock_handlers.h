/*
 * The checker's handlers for agent/inline_events.h. They lack only the subscriptions, because the
 * explorer uses the same handlers with other subscriptions.
 */
#ifndef SYNCSCOPE_AGENT_CHECK_LOCK_HANDLERS_H
#define SYNCSCOPE_AGENT_CHECK_LOCK_HANDLERS_H

#include "agent/check/locking.h"
#include "agent/glibc.h"

INLINE_EVENT void event_lock_begins(const volatile void *lock)
{
    (void)lock;
}

/* With EOWNERDEAD the caller has acquired a robust mutex whose owner died. */
INLINE_EVENT int event_lock_ends(const volatile void *lock, struct lock_mode mode, int error)
{
    if (error == 0)
        return locking_acquired(lock, mode, (uintptr_t)__builtin_return_address(0));
    if (error == EOWNERDEAD)
        (void)locking_acquired(lock, mode, (uintptr_t)__builtin_return_address(0));
    else
        locking_failed(lock, mode);
    return error;
}

/* The return address here is always the same one in libsync, so the lock is a better cache hint. */
INLINE_EVENT void event_lock_is_acquired(const volatile void *lock, struct lock_mode mode)
{
    (void)locking_acquired(lock, mode, (uintptr_t)lock);
}

INLINE_EVENT void event_unlock_begins(const volatile void *lock, struct lock_mode mode)
{
    locking_releasing(lock, mode);
}

/*
 * Because this runs after libc's unlock, the wrapper stays on the stack during that call. The
 * checker relies on that frame to tell that a signal handler has interrupted an unlock.
 */
INLINE_EVENT int event_unlock_ends(const volatile void *lock, struct lock_mode mode, int error)
{
    if (error)
        locking_failed(lock, mode);
    return error;
}

/* Ask the mutex who owns it: a wait that failed may never have held it. */
INLINE_EVENT void event_condvar_relocks(const volatile void *mutex)
{
    const struct lock_mode mode = {.kind = KIND_MUTEX};

    if (mutex_may_be_ours(mutex))
        (void)locking_acquired(mutex, mode, (uintptr_t)__builtin_return_address(0));
    else
        locking_failed(mutex, mode);
}

INLINE_EVENT void event_lock_is_misused(const volatile void *lock, struct lock_mode mode,
                                        bool relocks)
{
    locking_misused(lock, mode, relocks);
}

INLINE_EVENT void event_lock_is_named(const struct object *lock)
{
    locking_named(lock);
}

/* The checker learns of unlocks from event_unlock_begins(), and counts a barrier's arrivals. */
INLINE_EVENT enum release_filter event_release_filter(const volatile void *object, enum kind kind)
{
    (void)object;
    return kind == KIND_CONDVAR || kind == KIND_SEMAPHORE || kind == KIND_FUTEX ? RELEASES_ALL
                                                                                : RELEASES_NONE;
}

INLINE_EVENT uintptr_t event_lock_site(const volatile void *lock)
{
    (void)lock;
    return 0;
}

#endif
