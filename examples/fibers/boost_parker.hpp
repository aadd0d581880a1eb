// Binds libsync to Boost.Fiber. Each thread that runs fibers calls boost_parker::attach_thread()
// once, while it holds no lock of libsync's. Its own stack then counts as a fiber too.
#ifndef EXAMPLES_FIBERS_BOOST_PARKER_HPP
#define EXAMPLES_FIBERS_BOOST_PARKER_HPP

#include <chrono>
#include <mutex>

#include <boost/fiber/condition_variable.hpp>
#include <boost/fiber/context.hpp>

#include <sync/parker.h>

namespace boost_parker
{

// To ask Boost for the active fiber would make it set up a scheduler on any thread.
inline thread_local bool runs_fibers;

// A parking's state is 0, this, or the address of a sleeper.
constexpr uintptr_t unparked = 1;

// Its lock must not be Boost's mutex, which could switch fibers inside unpark().
struct sleeper {
    std::mutex lock;
    boost::fibers::condition_variable_any changed;
    bool is_woken = false;
};

inline void *current_task(void * /*context*/) noexcept
{
    return runs_fibers ? boost::fibers::context::active() : nullptr;
}

inline bool park(sync_parking_t *parking, sync_deadline_t deadline) noexcept
{
    sleeper self;
    auto address = reinterpret_cast<uintptr_t>(&self);
    const auto is_woken = [&self] { return self.is_woken; };

    // Both this and the exchange in unpark() release to the other.
    if (__atomic_exchange_n(&parking->state, address, __ATOMIC_ACQ_REL) == unparked)
        return true;

    std::unique_lock<std::mutex> lock(self.lock);
    if (deadline.nanoseconds != sync_deadline_never().nanoseconds) {
        const std::chrono::steady_clock::time_point time{
            std::chrono::nanoseconds(deadline.nanoseconds)};

        // If the sleeper cannot be withdrawn, unpark() has found it and is about to wake it.
        if (!self.changed.wait_until(lock, time, is_woken) &&
            __atomic_compare_exchange_n(&parking->state, &address, 0, false, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED))
            return false;
    }
    self.changed.wait(lock, is_woken);
    return true;
}

inline void unpark(sync_parking_t *parking) noexcept
{
    auto *found = reinterpret_cast<sleeper *>(
        __atomic_exchange_n(&parking->state, unparked, __ATOMIC_ACQ_REL));

    if (found) {
        const std::lock_guard<std::mutex> guard(found->lock);

        found->is_woken = true;
        found->changed.notify_one();
    }
}

inline void attach_thread()
{
    static const sync_parker_t parker = {current_task, park, unpark, nullptr};

    (void)sync_parker_add(&parker); // it is false for all but the first thread
    (void)boost::fibers::context::active();
    runs_fibers = true;
}

} // namespace boost_parker

#endif
