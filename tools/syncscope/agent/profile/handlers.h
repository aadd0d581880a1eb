/*
 * The profiler's handlers for agent/inline_events.h, which includes this file. The profiler does
 * not track who holds every lock, so most of them are empty.
 */
#ifndef SYNCSCOPE_AGENT_PROFILE_HANDLERS_H
#define SYNCSCOPE_AGENT_PROFILE_HANDLERS_H

#include "agent/glibc.h"
#include "agent/profile/hold_timer.h"
#include "agent/profile/lock_sites.h"
#include "agent/profile/release_filter.h"

INLINE_EVENT unsigned event_subscriptions(void)
{
    return SUBSCRIBE_LIBSYNC_WAITS | SUBSCRIBE_NEW_FUTEX_CALLS;
}

INLINE_EVENT void event_lock_begins(const volatile void *lock)
{
    lock_sites[sync_impl_hash(lock, LOCK_SITE_BITS)] =
        (struct lock_site){lock, __builtin_return_address(0), __builtin_dwarf_cfa()};
}

/* The site matters only if the lock call was deeper in the stack than this unlock is. */
INLINE_EVENT uintptr_t event_lock_site(const volatile void *lock)
{
    const struct lock_site *site = &lock_sites[sync_impl_hash(lock, LOCK_SITE_BITS)];

    return site->lock == lock && site->frame < __builtin_dwarf_cfa()
               ? (uintptr_t)site->return_address
               : 0;
}

INLINE_EVENT enum release_filter event_release_filter(const volatile void *object, enum kind kind)
{
    const uint32_t watch = release_watch(object) | (hold_may_be_timed(object) ? WATCH_ALL : 0);

    (void)kind;
    return !watch ? RELEASES_NONE : watch % WATCH_SAMPLES ? RELEASES_ALL : RELEASES_THAT_WAKE;
}

INLINE_EVENT int event_lock_ends(const volatile void *lock, struct lock_mode mode, int error)
{
    if (SYNC_IMPL_UNLIKELY(error == 0 && hold_timer_is_due()) &&
        !(mode.kind == KIND_MUTEX && mutex_is_held_twice(lock)))
        return hold_timer_start(lock, mode);
    return error;
}

INLINE_EVENT void event_lock_is_acquired(const volatile void *lock, struct lock_mode mode)
{
    (void)lock, (void)mode;
}

INLINE_EVENT void event_unlock_begins(const volatile void *lock, struct lock_mode mode)
{
    (void)lock, (void)mode;
}

INLINE_EVENT int event_unlock_ends(const volatile void *lock, struct lock_mode mode, int error)
{
    (void)lock, (void)mode;
    return error;
}

INLINE_EVENT void event_condvar_relocks(const volatile void *mutex)
{
    if (hold_timer_is_due())
        (void)hold_timer_start(mutex, (struct lock_mode){.kind = KIND_MUTEX});
}

INLINE_EVENT void event_lock_is_misused(const volatile void *lock, struct lock_mode mode,
                                        bool relocks)
{
    (void)lock, (void)mode, (void)relocks;
}

INLINE_EVENT void event_lock_is_named(const struct object *lock)
{
    (void)lock;
}

#endif
