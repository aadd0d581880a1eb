#include <atomic>
#include <latch>
#include <new>
#include <semaphore>

#define peer_byte_t std::atomic<uint8_t>
#define peer_load(byte) (byte)->load(std::memory_order_acquire)
#define peer_wait(byte, old) (byte)->wait(old, std::memory_order_acquire)
#define peer_store_and_notify(byte, value) \
    ((byte)->store(value, std::memory_order_release), (byte)->notify_one())
#include "bench/peers/wait_loops.h"

struct Semaphore : std::counting_semaphore<> {
    Semaphore() noexcept : counting_semaphore(0)
    {
    }
};

#define peer_semaphore_t Semaphore
#define peer_acquire(semaphore) (semaphore)->acquire()
#define peer_release(semaphore) (semaphore)->release()
#include "bench/peers/semaphore_loops.h"

struct Latch : std::latch {
    constexpr Latch() noexcept : latch(2)
    {
    }
};

#define peer_latch_t Latch
#define peer_latch_set(latch) new (latch) Latch
#define peer_arrive_and_wait(latch) (latch)->arrive_and_wait()
#include "bench/peers/latch_loops.h"
