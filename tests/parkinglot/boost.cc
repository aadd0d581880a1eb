// The binding to Boost.Fiber in examples/fibers, where it must work around Boost's schedulers.
#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include <boost/fiber/algo/round_robin.hpp>
#include <boost/fiber/algo/shared_work.hpp>
#include <boost/fiber/fiber.hpp>
#include <boost/fiber/operations.hpp>

#include <sync/latch.h>
#include <sync/microlock.h>

#include "examples/fibers/boost_parker.hpp"

namespace
{

using namespace std::chrono_literals;

void check(bool condition, const char *problem)
{
    if (!condition) {
        (void)std::fprintf(stderr, "%s\n", problem);
        std::_Exit(EXIT_FAILURE);
    }
}

thread_local bool is_waker;
std::atomic<bool> is_idle, is_in_notify;

// It finds a woken fiber without being notified, as a busy scheduler does. The waker is slow to
// leave it, as if it had been preempted.
class slowly_notified : public boost::fibers::algo::round_robin
{
  public:
    ~slowly_notified() override
    {
        check(!is_in_notify, "the scheduler was destroyed while a waker was in it");
    }

    void suspend_until(const std::chrono::steady_clock::time_point & /*time*/) noexcept override
    {
        is_idle = true;
        std::this_thread::sleep_for(1ms);
    }

    void notify() noexcept override
    {
        if (is_waker) {
            is_in_notify = true;
            std::this_thread::sleep_for(30ms);
            is_in_notify = false;
        }
    }
};

void a_thread_ends_once_a_plain_thread_wakes_it(sync_deadline_t deadline)
{
    sync_latch_t latch = SYNC_LATCH_INIT(1);

    is_idle = false;
    std::thread waiter([&] {
        boost::fibers::use_scheduling_algorithm<slowly_notified>();
        boost_parker::attach_thread();
        check(sync_latch_wait_until(&latch, deadline), "the wait timed out");
    });
    while (!is_idle)
        std::this_thread::yield();
    sync_latch_count_down(&latch, 1);
    waiter.join();
}

// Boost frees a detached fiber's stack on the dispatcher, where an allocator may take a lock.
struct checked_stack : boost::fibers::fixedsize_stack {
    void deallocate(boost::context::stack_context &stack) noexcept
    {
        check(!boost_parker::current_task(nullptr), "the dispatcher could be parked");
        boost::fibers::fixedsize_stack::deallocate(stack);
    }
};

void the_dispatcher_is_not_a_task()
{
    std::thread([] {
        boost_parker::attach_thread();
        boost::fibers::fiber(std::allocator_arg, checked_stack(), [] {}).detach();
    }).join();
}

// While two fibers keep yielding, shared_work never looks at its timers.
void a_polling_fiber_is_not_starved()
{
    sync_microlock_t lock = SYNC_MICROLOCK_INIT;
    int unfinished = 2;
    const auto give_up = std::chrono::steady_clock::now() + 20s;
    const auto retake = [&] {
        for (int i = 0; i < 2000; i++) {
            SYNC_MICROLOCK_GUARD(&lock);
            boost::this_fiber::yield();
        }
        unfinished--;
    };
    const auto keep_busy = [&] {
        while (unfinished > 0) {
            check(std::chrono::steady_clock::now() < give_up, "a fiber never got the lock");
            boost::this_fiber::yield();
        }
    };

    boost::fibers::use_scheduling_algorithm<boost::fibers::algo::shared_work>();
    boost_parker::attach_thread();

    using boost::fibers::fiber;
    for (fiber &each : std::array{fiber(retake), fiber(retake), fiber(keep_busy), fiber(keep_busy)})
        each.join();
}

} // namespace

int main()
{
    is_waker = true;
    a_thread_ends_once_a_plain_thread_wakes_it(sync_deadline_never());
    a_thread_ends_once_a_plain_thread_wakes_it(sync_deadline_after(60'000'000'000));
    the_dispatcher_is_not_a_task();
    a_polling_fiber_is_not_starved();
}
