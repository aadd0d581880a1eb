/* pthread spinlocks. glibc's calls are so short that passing one on would double its cost. */
#include "agent/wrap/wrap.h"

WRAPPER_PART bool
take_inline(pthread_spinlock_t *lock) /* NOLINT(readability-non-const-parameter) */
{
    int free = SPINLOCK_FREE;

    /* Pairs with the release in pthread_spin_unlock(), ours or glibc's. */
    return __atomic_compare_exchange_n(lock, &free, SPINLOCK_HELD, false, __ATOMIC_ACQUIRE,
                                       __ATOMIC_RELAXED);
}

static bool is_inline(void)
{
    return !EXPLORES && SYNC_IMPL_LIKELY(glibc.inline_spinlock);
}

SLOW_PATH int wait_for(pthread_spinlock_t *lock)
{
    const struct wait wait = {.object = {.address = lock, .kind = KIND_SPINLOCK}};

    wait_begins(&wait);
    return wait_ends(&wait, REAL(pthread_spin_lock)(lock));
}

SLOW_PATH int try_then_wait(pthread_spinlock_t *lock)
{
    return REAL(pthread_spin_trylock)(lock) == 0 ? 0 : wait_for(lock);
}

WRAPPER int pthread_spin_lock(pthread_spinlock_t *lock)
{
    note_taking(lock);
    if (!is_inline())
        return report_take(lock, LOCK_MODE(KIND_SPINLOCK), try_then_wait(lock));
    return report_take(lock, LOCK_MODE(KIND_SPINLOCK),
                       SYNC_IMPL_LIKELY(take_inline(lock)) ? 0 : wait_for(lock));
}

WRAPPER int pthread_spin_trylock(pthread_spinlock_t *lock)
{
    note_taking(lock);
    return report_take(lock, LOCK_MODE(KIND_SPINLOCK, .may_fail = true),
                       REAL(pthread_spin_trylock)(lock));
}

SLOW_PATH int report_and_unlock(pthread_spinlock_t *lock, uintptr_t taken)
{
    (void)event_releases(
        &(struct release){.object = {.address = lock, .kind = KIND_SPINLOCK}, .taken_at = taken});
    return REAL(pthread_spin_unlock)(lock);
}

WRAPPER_PART bool release_matters(const pthread_spinlock_t *lock)
{
    const uint32_t watch = event_watch(lock);

    return watch && (watch % WATCH_SAMPLES || !SPINLOCK_SHOWS_SPINNERS || !glibc.spinlock ||
                     __atomic_load_n(lock, __ATOMIC_RELAXED) != SPINLOCK_HELD);
}

WRAPPER int pthread_spin_unlock(pthread_spinlock_t *lock)
{
    if (FOLLOWS_HOLDS)
        event_gives_up(lock, LOCK_MODE(KIND_SPINLOCK));
    else if (SYNC_IMPL_UNLIKELY(release_matters(lock)))
        return report_and_unlock(lock, taken_at(lock));
    if (!is_inline())
        return REAL(pthread_spin_unlock)(lock);
    /* Pairs with the acquire in take_inline(), or in glibc's lock. */
    __atomic_store_n(lock, SPINLOCK_FREE, __ATOMIC_RELEASE);
    return 0;
}
