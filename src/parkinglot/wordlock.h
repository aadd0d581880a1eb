/* The classic futex mutex, for the parking lot's own short critical sections. Zero is free. */
#ifndef SYNC_PARKINGLOT_WORDLOCK_H
#define SYNC_PARKINGLOT_WORDLOCK_H

#include <sync/impl/atomic.h>

struct sync_wordlock {
    uint32_t state;
};

void sync_wordlock_lock(struct sync_wordlock *lock);
void sync_wordlock_unlock(struct sync_wordlock *lock);

static inline bool sync_wordlock_is_locked(const struct sync_wordlock *lock)
{
    /* Pairs with the release in sync_wordlock_unlock(). */
    return SYNC_IMPL_LOAD(&lock->state, ACQUIRE) != 0;
}

#endif
