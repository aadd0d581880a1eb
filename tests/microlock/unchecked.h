/* The same calls, from a file built without SYNC_CHECKED. */
#ifndef TESTS_MICROLOCK_UNCHECKED_H
#define TESTS_MICROLOCK_UNCHECKED_H

#include <sync/all.h>

void unchecked_lock(sync_microlock_t *lock);
void unchecked_unlock(sync_microlock_t *lock);
void unchecked_lock_bit(sync_bitlock_ref_t lock);
void unchecked_unlock_bit(sync_bitlock_ref_t lock);

#endif
