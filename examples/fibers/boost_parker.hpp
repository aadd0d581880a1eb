// Binds libsync to Boost.Fiber. Each thread that runs fibers calls boost_parker::attach_thread()
// once, while it holds no lock of libsync's. Its own stack then counts as a fiber too.
//
// Boost sets these limits:
//   - Threads that share or steal fibers must all outlast those fibers.
//   - The shared_work scheduler ends timed parks, and delivers wakes from other threads, only when
//     no fiber is ready. That holds for Boost's own mutex and condvar too.
//   - Ending a timed park sets up a scheduler on the waker's thread. A thread must not wake a fiber
//     once that scheduler has been destroyed, as from the destructor of an older thread_local.
#ifndef EXAMPLES_FIBERS_BOOST_PARKER_HPP
#define EXAMPLES_FIBERS_BOOST_PARKER_HPP

#include <chrono>
#include <mutex>
#include <thread>

#include <boost/fiber/condition_variable.hpp>
#include <boost/fiber/context.hpp>
#include <boost/fiber/scheduler.hpp>

#include <sync/parker.h>

namespace boost_parker
{

inline thread_local bool is_attached;

// A fiber that polls for a lock parks for no longer than this, and no unlock will wake it.
constexpr std::chrono::microseconds longest_poll{10};

// A parking's state is 0, one of these, or the address of a timed_sleeper.
constexpr uintptr_t unparked = 1;
constexpr uintptr_t suspended = 2;
constexpr uintptr_t waking = 3; // another thread is still using the fiber's scheduler

// Boost's condvar settles the race between a timeout and a wake. Its lock must not be Boost's
// mutex, which could switch fibers inside unpark().
struct timed_sleeper {
    std::mutex lock;
    boost::fibers::condition_variable_any changed;
    bool is_woken = false;
};

// Null on a thread that runs no fibers. To ask Boost there would make it set up a scheduler.
inline boost::fibers::context *active_fiber() noexcept
{
    return is_attached ? boost::fibers::context::active() : nullptr;
}

// The dispatcher runs the program's code when it frees a stack, but it cannot be suspended.
inline void *current_task(void * /*context*/) noexcept
{
    boost::fibers::context *fiber = active_fiber();

    return fiber && !fiber->is_context(boost::fibers::type::dispatcher_context) ? fiber : nullptr;
}

// Returns the old state. The exchanges of park() and unpark() each release to the other.
inline uintptr_t exchange_state(sync_parking_t *parking, uintptr_t state) noexcept
{
    return __atomic_exchange_n(&parking->state, state, __ATOMIC_ACQ_REL);
}

inline bool park_until(sync_parking_t *parking, std::chrono::steady_clock::time_point time) noexcept
{
    // A poller stays ready, because shared_work would not end its park while other fibers yield.
    if (time <= std::chrono::steady_clock::now() + longest_poll) {
        do
            static_cast<boost::fibers::context *>(parking->task)->yield();
        while (std::chrono::steady_clock::now() < time);
        // Pairs with the exchange in unpark().
        return __atomic_load_n(&parking->state, __ATOMIC_ACQUIRE) == unparked;
    }

    timed_sleeper self;
    auto address = reinterpret_cast<uintptr_t>(&self);
    const auto is_woken = [&self] { return self.is_woken; };

    if (exchange_state(parking, address) == unparked)
        return true;

    // If the sleeper cannot be withdrawn, unpark() has found it and is about to wake it.
    std::unique_lock<std::mutex> lock(self.lock);
    if (!self.changed.wait_until(lock, time, is_woken) &&
        __atomic_compare_exchange_n(&parking->state, &address, 0, false, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED))
        return false;
    self.changed.wait(lock, is_woken);
    return true;
}

inline bool park(sync_parking_t *parking, sync_deadline_t deadline) noexcept
{
    // On Linux, steady_clock is the clock of libsync's deadlines.
    if (deadline.nanoseconds != sync_deadline_never().nanoseconds)
        return park_until(parking, std::chrono::steady_clock::time_point{
                                       std::chrono::nanoseconds(deadline.nanoseconds)});

    // A wake from another thread can come before we suspend. It then waits in the scheduler's
    // remote queue, which only this thread reads.
    if (exchange_state(parking, suspended) != unparked)
        static_cast<boost::fibers::context *>(parking->task)->suspend();
    // Pairs with the release in wake_from_remote().
    while (__atomic_load_n(&parking->state, __ATOMIC_ACQUIRE) == waking)
        std::this_thread::yield();
    return true;
}

// Boost notifies the scheduler after it has queued the fiber. If the fiber went on meanwhile, its
// thread could end and destroy that scheduler.
inline void wake_from_remote(sync_parking_t *parking, boost::fibers::context *fiber) noexcept
{
    __atomic_store_n(&parking->state, waking, __ATOMIC_RELAXED);
    fiber->get_scheduler()->schedule_from_remote(fiber);
    __atomic_store_n(&parking->state, unparked, __ATOMIC_RELEASE);
}

inline void unpark(sync_parking_t *parking) noexcept
{
    auto *fiber = static_cast<boost::fibers::context *>(parking->task);
    const uintptr_t state = exchange_state(parking, unparked);

    if (state == suspended) {
        const boost::fibers::context *waker = active_fiber();

        if (waker && waker->get_scheduler() == fiber->get_scheduler())
            fiber->get_scheduler()->schedule(fiber);
        else
            wake_from_remote(parking, fiber);
    } else if (state) {
        auto *sleeper = reinterpret_cast<timed_sleeper *>(state);
        const std::lock_guard<std::mutex> guard(sleeper->lock);

        sleeper->is_woken = true;
        sleeper->changed.notify_one();
    }
}

inline void attach_thread()
{
    static const sync_parker_t parker = {current_task, park, unpark, nullptr};

    (void)sync_parker_add(&parker); // it is false for all but the first thread
    // Boost allocates its scheduler on first use, which current_task() must not do.
    (void)boost::fibers::context::active();
    is_attached = true;
}

} // namespace boost_parker

#endif
