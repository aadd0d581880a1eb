#include <sync/all.h>

#define peer_lock_t sync_microlock_t
#define peer_lock sync_microlock_lock
#define peer_unlock sync_microlock_unlock
#include "bench/peers/lock_loops.h"

#define peer_byte_t uint8_t
#define peer_load(byte) __atomic_load_n(byte, __ATOMIC_ACQUIRE)
#define peer_wait sync_atomic_wait_u8
#define peer_store_and_notify(byte, value) \
    (__atomic_store_n(byte, value, __ATOMIC_RELEASE), sync_atomic_notify_one(byte))
#include "bench/peers/wait_loops.h"
