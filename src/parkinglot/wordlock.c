#include "parkinglot/wordlock.h"

#include "platform/assert.h"
#include "platform/cpu.h"
#include "platform/tsan.h"

enum {
    FREE,
    HELD,
    HELD_WITH_SLEEPERS,
};

/* Outlasts a queue operation that misses the cache. */
#define WORDLOCK_SPIN_TIME (2 * SYNC_MICROSECOND)

/*
 * An unlock wakes one sleeper, which may get no processor, so the others sleep with a timeout. It
 * outlasts a few time slices.
 */
#ifndef SYNC_WORDLOCK_TIMEOUT /* the model check has its own */
#define SYNC_WORDLOCK_TIMEOUT (16 * SYNC_MILLISECOND)
#endif

static bool try_word(struct sync_wordlock *lock)
{
    uint32_t expected = FREE;

    if (!SYNC_IMPL_CAS(&lock->state, &expected, HELD, ACQUIRE, RELAXED))
        return false;
    SYNC_TELL_TSAN_ACQUIRE(lock);
    return true;
}

void sync_wordlock_lock(struct sync_wordlock *lock)
{
    if (try_word(lock))
        return;

    const int64_t give_up = sync_platform_now() + WORDLOCK_SPIN_TIME;
    do {
        sync_cpu_relax();
        if (SYNC_IMPL_LOAD(&lock->state, RELAXED) == FREE && try_word(lock))
            return;
    } while (sync_platform_now() < give_up);

    while (SYNC_IMPL_EXCHANGE(&lock->state, HELD_WITH_SLEEPERS, ACQUIRE) != FREE)
        sync_platform_sleep(&lock->state, HELD_WITH_SLEEPERS,
                            sync_platform_now() + SYNC_WORDLOCK_TIMEOUT, false);
    SYNC_TELL_TSAN_ACQUIRE(lock);
}

void sync_wordlock_unlock(struct sync_wordlock *lock)
{
    SYNC_ASSERT(sync_wordlock_is_locked(lock));
    SYNC_TELL_TSAN_RELEASE(lock);
    /* Pairs with the two acquires above. */
    if (SYNC_IMPL_EXCHANGE(&lock->state, FREE, RELEASE) == HELD_WITH_SLEEPERS)
        (void)sync_platform_wake(&lock->state);
}
