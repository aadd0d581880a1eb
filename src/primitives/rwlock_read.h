/* The steps of a read hold in the word's count, for rwlock_transfer.h. */
#ifndef SYNC_PRIMITIVES_RWLOCK_READ_H
#define SYNC_PRIMITIVES_RWLOCK_READ_H

#include "primitives/rwword.h"

/* Fails if the word is closed, or the count is full. */
static inline bool sync_rw_join_count(sync_rwlock_t *lock)
{
    uint32_t old = sync_rw_read(lock);

    while (!(old & SYNC_RW_CLOSED) && old < SYNC_RW_READERS) {
        /* Pairs with the releases that clear CLOSED, in rwlock_write.c. */
        if (SYNC_IMPL_CAS(&lock->impl_state, &old, old + SYNC_RW_READER, ACQUIRE, RELAXED))
            return true;
    }
    return false;
}

/* Joins the count of a lock that has readers, even if a writer has closed the word. */
bool sync_rw_join_readers(sync_rwlock_t *lock);

void sync_rw_wake_after_count(const sync_rwlock_t *released, uint32_t old);

/* Call it after leaving the count, with the word's value before that. */
static inline void sync_rw_left_count(const sync_rwlock_t *released, uint32_t old)
{
    if (old < 2 * SYNC_RW_READER && !sync_impl_nobody_to_wake(released))
        sync_rw_wake_after_count(released, old);
}

#endif
