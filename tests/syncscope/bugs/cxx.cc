// Correct uses of C++20's waits. Since libstdc++ 16, part of each is in the shared library,
// which is not instrumented.
#include <atomic>
#include <barrier>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <future>
#include <latch>
#include <semaphore>
#include <thread>

namespace
{

template <typename T> void notifies()
{
    std::atomic<T> flag{0};
    std::thread notifier([&] {
        flag.store(1, std::memory_order_seq_cst);
        flag.notify_one();
    });

    flag.wait(0, std::memory_order_acquire);
    notifier.join();
}

template <typename T> void notifies_after_release()
{
    std::atomic<T> flag{0};
    std::thread notifier([&] {
        flag.store(1, std::memory_order_release);
        flag.notify_all();
    });

    flag.wait(0, std::memory_order_acquire);
    notifier.join();
}

void meets_at_barrier()
{
    std::barrier<> barrier(2);
    const auto meet = [&] {
        barrier.arrive_and_wait();
        barrier.arrive_and_wait();
    };
    std::thread other(meet);

    meet();
    other.join();
}

void counts_down()
{
    std::latch latch(1);
    std::thread other([&] { latch.count_down(); });

    latch.wait();
    other.join();
}

void posts()
{
    std::binary_semaphore semaphore(0);
    std::thread other([&] { semaphore.release(); });

    semaphore.acquire();
    other.join();
}

void guards_with_timeout()
{
    std::promise<void> reply;
    const auto future = reply.get_future();
    std::thread other([&] { reply.set_value(); });

    if (future.wait_for(std::chrono::seconds(1)) != std::future_status::ready)
        std::abort();
    other.join();
}

const struct {
    const char *name;
    void (*run)();
} programs[] = {
    {"notifies-int", notifies<int>},
    {"notifies-byte", notifies<char>},
    {"release-int", notifies_after_release<int>},
    {"release-byte", notifies_after_release<char>},
    {"meets-at-barrier", meets_at_barrier},
    {"counts-down", counts_down},
    {"posts", posts},
    {"guards-with-timeout", guards_with_timeout},
};

} // namespace

int main(int argc, char **argv)
{
    for (const auto &program : programs) {
        if (argc == 1)
            std::puts(program.name);
        else if (std::strcmp(argv[1], program.name) == 0)
            program.run();
    }
}
