#include <folly/MicroLock.h>
#include <folly/SharedMutex.h>
#include <folly/synchronization/AtomicNotification.h>
#include <folly/synchronization/CallOnce.h>

#define peer_lock_t folly::MicroLock
#define peer_lock(micro) (micro)->lock()
#define peer_unlock(micro) (micro)->unlock()
#include "bench/peers/lock_loops.h"

#define peer_byte_t std::atomic<uint8_t>
#define peer_load(byte) (byte)->load(std::memory_order_acquire)
#define peer_wait folly::atomic_wait
#define peer_store_and_notify(byte, value) \
    ((byte)->store(value, std::memory_order_release), folly::atomic_notify_one(byte))
#include "bench/peers/wait_loops.h"

#define peer_rwlock_t folly::SharedMutex
#define peer_read_lock(mutex) (mutex)->lock_shared()
#define peer_read_unlock(mutex) (mutex)->unlock_shared()
#define peer_write_lock(mutex) (mutex)->lock()
#define peer_write_unlock(mutex) (mutex)->unlock()
#include "bench/peers/rwlock_loops.h"

#define peer_once_t folly::once_flag
#define peer_once(once) folly::call_once(*(once), count_init)
#include "bench/peers/once_loops.h"
