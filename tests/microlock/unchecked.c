#include "tests/microlock/unchecked.h"

SYNC_NO_THREAD_SAFETY_ANALYSIS void unchecked_lock(sync_microlock_t *lock)
{
    sync_microlock_lock(lock);
}

SYNC_NO_THREAD_SAFETY_ANALYSIS void unchecked_unlock(sync_microlock_t *lock)
{
    sync_microlock_unlock(lock);
}

void unchecked_lock_bit(sync_bitlock_ref_t lock)
{
    sync_bitlock_lock(lock);
}

void unchecked_unlock_bit(sync_bitlock_ref_t lock)
{
    sync_bitlock_unlock(lock);
}
