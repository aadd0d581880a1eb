// Usage: sync-bench-fibers [ROUNDS [LOAD]]
// Boost's fibers on libsync's lock and condvar, beside the same fibers on Boost's own. The two take
// turns, and each figure is a median over the rounds. It prints a Markdown table. With LOAD, it
// runs only the load of that name.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>
#include <vector>

#include <boost/fiber/all.hpp>

#include <sync/cxx.hpp>

#include "examples/fibers/boost_parker.hpp"

namespace
{

struct load {
    const char *name;
    int threads, fibers_per_thread, operations_per_fiber;
    enum {
        locks, // lock and unlock
        yields_while_holding,
        yields_in_and_between_holds,
        sleeps_while_holding, // for 100 us, as if for input
        takes_turns,          // on a condvar, in a ring
    } kind;
};

constexpr load loads[] = {
    {"uncontended", 1, 1, 2000000, load::locks},
    {"hot, 2 threads", 2, 8, 50000, load::locks},
    {"yield while holding, 2 fibers", 1, 2, 50000, load::yields_while_holding},
    {"yield while holding, 100 fibers", 1, 100, 1000, load::yields_while_holding},
    {"yield while holding, 2 threads", 2, 8, 5000, load::yields_while_holding},
    {"yield in and between holds, 8 fibers", 1, 8, 10000, load::yields_in_and_between_holds},
    {"sleep while holding, 8 fibers", 1, 8, 50, load::sleeps_while_holding},
    {"condvar ping-pong", 1, 2, 50000, load::takes_turns},
    {"condvar ping-pong, 2 threads", 2, 1, 5000, load::takes_turns},
};

// Returns millions of operations a second.
template <typename Mutex, typename Condvar> double measure(const load &load)
{
    const int fibers = load.threads * load.fibers_per_thread;
    Mutex mutex;
    Condvar changed;
    int total = 0;

    const auto run_fiber = [&](int index) SYNC_NO_THREAD_SAFETY_ANALYSIS {
        for (int i = 0; i < load.operations_per_fiber; i++) {
            if (load.kind == load::yields_in_and_between_holds)
                boost::this_fiber::yield();

            std::unique_lock<Mutex> lock(mutex);
            if (load.kind == load::yields_while_holding ||
                load.kind == load::yields_in_and_between_holds)
                boost::this_fiber::yield();
            if (load.kind == load::sleeps_while_holding)
                boost::this_fiber::sleep_for(std::chrono::microseconds(100));
            while (load.kind == load::takes_turns && total % fibers != index)
                changed.wait(lock);
            total++;
            if (load.kind == load::takes_turns)
                changed.notify_one();
        }
    };
    const auto run_thread = [&](int first) {
        std::vector<boost::fibers::fiber> own;

        boost_parker::attach_thread();
        own.reserve(static_cast<size_t>(load.fibers_per_thread));
        for (int i = 0; i < load.fibers_per_thread; i++)
            own.emplace_back(run_fiber, first + i);
        for (boost::fibers::fiber &fiber : own)
            fiber.join();
    };

    const auto began = std::chrono::steady_clock::now();
    std::vector<std::thread> threads;
    threads.reserve(static_cast<size_t>(load.threads));
    for (int i = 0; i < load.threads; i++)
        threads.emplace_back(run_thread, i * load.fibers_per_thread);
    for (std::thread &thread : threads)
        thread.join();

    const std::chrono::duration<double, std::micro> taken =
        std::chrono::steady_clock::now() - began;
    if (total != fibers * load.operations_per_fiber)
        std::abort();
    return total / taken.count();
}

double median(std::vector<double> values)
{
    std::sort(values.begin(), values.end());
    return values[values.size() / 2];
}

} // namespace

int main(int argc, char **argv)
{
    const long rounds = argc > 1 ? std::max(std::strtol(argv[1], nullptr, 10), 1L) : 11;

    std::puts("| Million operations a second | libsync | Boost.Fiber | Ratio |\n|---|--:|--:|--:|");
    for (const load &load : loads) {
        std::vector<double> ours, theirs, ratios;

        if (argc > 2 && std::strcmp(load.name, argv[2]) != 0)
            continue;
        for (long round = 0; round < rounds; round++) {
            ours.push_back(measure<libsync::mutex, libsync::condition_variable>(load));
            theirs.push_back(
                measure<boost::fibers::mutex, boost::fibers::condition_variable>(load));
            ratios.push_back(ours.back() / theirs.back());
        }
        std::printf("| %s | %.3g | %.3g | %.2f |\n", load.name, median(ours), median(theirs),
                    median(ratios));
    }
}
