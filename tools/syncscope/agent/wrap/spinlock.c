/*
 * Wrappers for pthread spinlocks. glibc's functions are so short that calling them would double the
 * cost of a lock, so the uncontended case is done inline where possible.
 */
#include "agent/wrap/wait.h"

WRAPPER_INLINE bool
trylock_inline(pthread_spinlock_t *lock) /* NOLINT(readability-non-const-parameter) */
{
    int free = SPINLOCK_FREE;

    /* Pairs with the release in pthread_spin_unlock(), ours or glibc's. */
    return __atomic_compare_exchange_n(lock, &free, SPINLOCK_HELD, false, __ATOMIC_ACQUIRE,
                                       __ATOMIC_RELAXED);
}

static bool is_inline(void)
{
    return !is_simulated(REAL_pthread_spin_lock) && SYNC_IMPL_LIKELY(glibc.inline_spinlock);
}

SLOW_PATH int wait_for_lock(pthread_spinlock_t *lock)
{
    const struct wait wait = {.object = {.address = lock, .kind = KIND_SPINLOCK}};

    wait_begins(&wait);
    return wait_ends(&wait, NEXT(pthread_spin_lock)(lock));
}

SLOW_PATH int try_then_wait(pthread_spinlock_t *lock)
{
    note_try(true);
    return NEXT(pthread_spin_trylock)(lock) == 0 ? 0 : wait_for_lock(lock);
}

WRAPPER int pthread_spin_lock(pthread_spinlock_t *lock)
{
    event_lock_begins(lock);
    if (!is_inline())
        return event_lock_ends(lock, LOCK_MODE(KIND_SPINLOCK), try_then_wait(lock));
    return event_lock_ends(lock, LOCK_MODE(KIND_SPINLOCK),
                           SYNC_IMPL_LIKELY(trylock_inline(lock)) ? 0 : wait_for_lock(lock));
}

WRAPPER int pthread_spin_trylock(pthread_spinlock_t *lock)
{
    event_lock_begins(lock);
    return event_lock_ends(lock, LOCK_MODE(KIND_SPINLOCK, .may_fail = true),
                           NEXT(pthread_spin_trylock)(lock));
}

SLOW_PATH int report_and_unlock(pthread_spinlock_t *lock, uintptr_t taken_at)
{
    (void)event_releases(&(struct release){.object = {.address = lock, .kind = KIND_SPINLOCK},
                                           .taken_at = taken_at});
    return NEXT(pthread_spin_unlock)(lock);
}

WRAPPER_INLINE bool release_matters(const pthread_spinlock_t *lock)
{
    const enum release_filter filter = event_release_filter(lock, KIND_SPINLOCK);

    return filter != RELEASES_NONE &&
           (filter == RELEASES_ALL || !SPINLOCK_SHOWS_SPINNERS || !glibc.spinlock ||
            __atomic_load_n(lock, __ATOMIC_RELAXED) != SPINLOCK_HELD);
}

WRAPPER int pthread_spin_unlock(pthread_spinlock_t *lock)
{
    event_unlock_begins(lock, LOCK_MODE(KIND_SPINLOCK));
    if (SYNC_IMPL_UNLIKELY(release_matters(lock)))
        return report_and_unlock(lock, event_lock_site(lock));
    if (!is_inline())
        return NEXT(pthread_spin_unlock)(lock);
    /* Pairs with the acquire in trylock_inline(), or in glibc's lock. */
    __atomic_store_n(lock, SPINLOCK_FREE, __ATOMIC_RELEASE);
    return 0;
}
