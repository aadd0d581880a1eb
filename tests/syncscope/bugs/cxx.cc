// Correct uses of C++'s waits and exceptions. Part of each is, or since version 16 may be, in the
// shared libstdc++, which is not instrumented.
#include <atomic>
#include <barrier>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <future>
#include <latch>
#include <memory>
#include <mutex>
#include <semaphore>
#include <stdexcept>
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

void throws_through_future()
{
    struct error {
        volatile int code = 3;
        ~error()
        {
            code = 0;
        }
    };
    std::promise<void> promise;
    auto future = promise.get_future();
    std::thread other([own = std::move(promise)]() mutable {
        own.set_exception(std::make_exception_ptr(error{}));
    });

    try {
        future.get();
    } catch (const error &caught) {
        if (caught.code != 3)
            std::abort();
    }
    other.join();
}

void replies_at_thread_exit()
{
    std::promise<int> promise;
    auto future = promise.get_future();
    std::thread other([&] { promise.set_value_at_thread_exit(3); });

    if (future.get() != 3)
        std::abort();
    other.join();
}

void once_throws()
{
    std::once_flag once;
    int calls = 0;
    const auto call = [&] {
        try {
            std::call_once(once, [&] {
                if (calls++ == 0)
                    throw std::runtime_error("first");
            });
        } catch (const std::runtime_error &) {
            return;
        }
    };
    std::thread other(call);

    call();
    other.join();
}

// The copies share their text, and libstdc++ counts its users.
void shares_error_text()
{
    const auto check = [](const std::exception &error) {
        if (*error.what() != 't')
            std::abort();
    };
    std::thread other;

    {
        const std::runtime_error error("text");
        std::unique_ptr<std::exception> copy = std::make_unique<std::runtime_error>(error);

        other = std::thread([check, own = std::move(copy)] { check(*own); });
        check(error);
    }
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
    {"throws-through-future", throws_through_future},
    {"replies-at-thread-exit", replies_at_thread_exit},
    {"once-throws", once_throws},
    {"shares-error-text", shares_error_text},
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
