// A program for the standard library's types, with their namespace as a macro. With -DNS=std it
// shows that it is standard, and with -DNS=libsync it must pass -Wthread-safety too.
#include <barrier>
#include <cstdio>
#include <cstdlib>
#include <latch>
#include <semaphore>
#include <thread>
#include <type_traits>

#include <sync/cxx.hpp>

#ifndef NS
#define NS libsync
#endif

namespace
{

using namespace std::chrono_literals;

template <typename Guard> constexpr bool has_mutex_type = requires
{
    typename Guard::mutex_type;
};

static_assert(std::is_same_v<NS::scoped_lock<NS::mutex>::mutex_type, NS::mutex>);
static_assert(std::is_same_v<NS::lock_guard<NS::mutex>::mutex_type, NS::mutex>);
static_assert(std::is_same_v<NS::unique_lock<NS::mutex>::mutex_type, NS::mutex>);
static_assert(std::is_same_v<NS::shared_lock<NS::shared_mutex>::mutex_type, NS::shared_mutex>);
static_assert(!has_mutex_type<NS::scoped_lock<>> &&
              !has_mutex_type<NS::scoped_lock<NS::mutex, NS::mutex>>);
static_assert(std::is_standard_layout_v<NS::mutex> && std::is_standard_layout_v<NS::shared_mutex>);
static_assert(!std::is_move_constructible_v<NS::scoped_lock<NS::mutex>> &&
              std::is_nothrow_swappable_v<NS::unique_lock<NS::mutex>>);
static_assert(std::is_empty_v<NS::adopt_lock_t> && std::is_empty_v<NS::defer_lock_t> &&
              std::is_empty_v<NS::try_to_lock_t>);

constinit NS::mutex first, second;
NS::recursive_timed_mutex third;
NS::shared_timed_mutex fourth;
int total SYNC_GUARDED_BY(first), table SYNC_GUARDED_BY(fourth);

void check(bool condition)
{
    if (!condition)
        std::abort();
}

void adopt_locks()
{
    {
        first.lock();
        const NS::scoped_lock one(NS::adopt_lock, first);
        total++;
    }
    {
        NS::lock(first, second);
        const NS::scoped_lock<NS::mutex, NS::mutex> two(NS::adopt_lock, first, second);
        total++;
    }
    {
        NS::lock(third, second, first);
        const NS::lock_guard one(first, NS::adopt_lock);
        const NS::scoped_lock two(NS::adopt_lock, second, third);
        total++;
    }
    {
        NS::lock(first, second, third, fourth);
        const NS::scoped_lock four(NS::adopt_lock, first, second, third, fourth);
        table = ++total;
    }
    const NS::scoped_lock none(NS::adopt_lock);
}

void lock_guards_together()
{
    NS::unique_lock one(first, NS::defer_lock), two(second, NS::defer_lock);

    NS::lock(one, two);
    total++;
}

// The analysis follows none of these.
void try_swap_and_lock_five() SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    NS::unique_lock<NS::mutex> one(first, NS::try_to_lock), two;
    NS::mutex a, b, c;

    swap(one, two);
    check(!one && two.owns_lock() && two.release() == &first);
    first.unlock();
    check(NS::try_lock(first, second) == -1);
    const NS::scoped_lock both(NS::adopt_lock, first, second);
    NS::lock(a, b, c, third, fourth);
    const NS::scoped_lock five(NS::adopt_lock, a, b, c, third, fourth);
}

void time_out()
{
    NS::condition_variable changed;
    NS::unique_lock lock(first);

    while (changed.wait_for(lock, 1ms) != NS::cv_status::timeout) {
    }
    total++;
}

void meet_a_thread()
{
    NS::binary_semaphore permit(0);
    NS::latch started(1);
    NS::barrier<> met(2);
    NS::condition_variable_any changed;
    const std::jthread other([&](const std::stop_token &stop) {
        started.count_down();
        permit.acquire();
        met.arrive_and_drop();

        NS::unique_lock lock(third);
        check(!changed.wait(lock, stop, [] { return false; }));
    });

    started.wait();
    permit.release();
    met.arrive_and_wait();
}

[[nodiscard]] int add(int amount)
{
    const NS::scoped_lock guard(first);

    return total += amount;
}

} // namespace

int main()
{
    NS::once_flag once;

    adopt_locks();
    lock_guards_together();
    try_swap_and_lock_five();
    time_out();
    meet_a_thread();
    NS::call_once(once, add, 1);

    const NS::shared_lock reading(fourth);
    std::printf("%d %d\n", add(0), table);
}
