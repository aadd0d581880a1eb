/* No use as a mutex, since it never sleeps. It shows the limit of the uncontended cell. */
#include <stdint.h>

static inline void peer_lock(uint8_t *lock)
{
    while (__builtin_expect(__atomic_exchange_n(lock, 1, __ATOMIC_ACQUIRE), 0)) {
    }
}

#define peer_lock_t uint8_t
#define peer_unlock(lock) __atomic_store_n(lock, 0, __ATOMIC_RELEASE)
#include "bench/peers/lock_loops.h"
