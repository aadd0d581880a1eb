#include <atomic>

#define peer_byte_t std::atomic<uint8_t>
#define peer_load(byte) (byte)->load(std::memory_order_acquire)
#define peer_wait(byte, old) (byte)->wait(old, std::memory_order_acquire)
#define peer_store_and_notify(byte, value) \
    ((byte)->store(value, std::memory_order_release), (byte)->notify_one())
#include "bench/peers/wait_loops.h"
