// Boost's fibers on two threads that share their work, and a plain thread, all use one lock and one
// condvar. The fibers move between the threads while they hold the lock.
#include <cstdio>
#include <thread>
#include <vector>

#include <boost/fiber/algo/shared_work.hpp>
#include <boost/fiber/all.hpp>

#include <sync/cxx.hpp>

#include "boost_parker.hpp"

namespace
{

constexpr int fiber_count = 100, rounds = 50;

libsync::recursive_mutex mutex;
libsync::condition_variable_any changed;
libsync::latch unfinished(fiber_count);
int total SYNC_GUARDED_BY(mutex);

void add_one() SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    const libsync::lock_guard outer(mutex);
    const int before = total;

    boost::this_fiber::yield();

    const libsync::lock_guard inner(mutex);
    total = before + 1;
    changed.notify_one();
}

void run_fibers(int count)
{
    boost::fibers::use_scheduling_algorithm<boost::fibers::algo::shared_work>();
    boost_parker::attach_thread();
    for (int i = 0; i < count; i++) {
        boost::fibers::fiber([] {
            for (int round = 0; round < rounds; round++)
                add_one();
            unfinished.count_down();
        }).detach();
    }
    unfinished.wait();
}

} // namespace

int main()
{
    std::thread first(run_fibers, fiber_count);
    std::thread second(run_fibers, 0);

    {
        libsync::unique_lock lock(mutex);

        changed.wait(lock, []() SYNC_REQUIRES(mutex) { return total == fiber_count * rounds; });
        std::printf("%d\n", total);
    }
    first.join();
    second.join();
}
