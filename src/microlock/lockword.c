#include "microlock/lockword.h"

static bool take_mutex(const struct sync_lockword *lock, uint64_t old)
{
    while (!sync_lockword_shows_held(lock, old)) {
        if (old & SYNC_IMPL_MUTEX_BIASED) {
            if (sync_bias_revoke(lock->mutex, old))
                return true;
            old = sync_lockword_read(lock);
            continue;
        }
        /* Pairs with the release stores in sync/mutex.h, lockword.h and primitives/mutex.c. */
        if (SYNC_IMPL_CAS(lock->mutex, &old, SYNC_IMPL_MUTEX_HELD, ACQUIRE, RELAXED))
            return true;
    }
    /* A biased unlock makes no offers, so ask the owner to end the bias at its unlock. */
    if ((old & (SYNC_IMPL_MUTEX_BIASED | SYNC_IMPL_MUTEX_MARK)) == SYNC_IMPL_MUTEX_BIASED)
        sync_lockword_mark(lock);
    return false;
}

bool sync_lockword_take(const struct sync_lockword *lock, uint64_t seen)
{
    if (lock->mutex)
        return take_mutex(lock, seen);
    if (lock->extra_bits) {
        const uint32_t taken = (uint32_t)sync_impl_bitlock_mask(lock->bit) | lock->extra_bits;

        for (uint32_t old = (uint32_t)seen; !sync_lockword_shows_held(lock, old);) {
            /* This is only a claim. The step that turns it into a hold acquires. */
            if (SYNC_IMPL_CAS((uint32_t *)lock->bit.word, &old, old | taken, RELAXED, RELAXED))
                return true;
        }
        return false;
    }
    if (!lock->byte)
        return !sync_lockword_shows_held(lock, seen) && sync_impl_bitlock_take(lock->bit);

    for (uint8_t old = (uint8_t)seen; !(old & SYNC_IMPL_MICROLOCK_HELD);) {
        /* Pairs with the release store of zero: inline, in lockword.h, or in release.c. */
        if (SYNC_IMPL_CAS(lock->byte, &old, SYNC_IMPL_MICROLOCK_HELD, ACQUIRE, RELAXED))
            return true;
    }
    return false;
}
