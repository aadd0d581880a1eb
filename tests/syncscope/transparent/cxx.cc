// Usage: transparent-cxx [CASE]. Exceptions and forced unwinding through the wrapped calls.
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <cstring>
#include <cxxabi.h>
#include <fstream>
#include <future>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <thread>

#include <pthread.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace
{

// Starts a thread, and returns once it sleeps on a futex inside `object`.
template <class Object, class Body> std::thread blocked_on(const Object &object, Body body)
{
    std::atomic<pid_t> tid{0};
    std::thread thread([&tid, body] {
        tid = gettid();
        body();
    });

    for (;; std::this_thread::sleep_for(std::chrono::microseconds(20))) {
        std::ifstream file("/proc/self/task/" + std::to_string(tid) + "/syscall");
        long number = 0;
        std::uintptr_t address = 0;

        if (file >> number >> std::hex >> address && number == SYS_futex &&
            address - reinterpret_cast<std::uintptr_t>(&object) < sizeof object)
            return thread;
    }
}

struct Trace {
    const char *name;

    ~Trace()
    {
        std::printf("%s destroyed\n", name);
    }
};

template <class Body> void report(Body body)
{
    const Trace outer{"outer"};

    try {
        const Trace inner{"inner"};
        body();
        std::puts("returned");
    } catch (int thrown) {
        std::printf("caught %d\n", thrown);
    } catch (abi::__forced_unwind &) {
        std::puts("forced to unwind");
        throw;
    }
}

void once_throws()
{
    std::once_flag outer, inner;

    for (int round = 0; round < 4; round++) {
        report([&] {
            std::call_once(outer, [&] {
                std::call_once(inner, [&] {
                    if (round == 0)
                        throw 1;
                });
                if (round == 1)
                    throw 2;
                std::printf("done in round %d\n", round);
            });
        });
    }
}

void once_throws_to_waiter()
{
    std::once_flag flag;
    std::mutex turn;
    std::unique_lock<std::mutex> held(turn);
    std::thread waiter;

    report([&] {
        std::call_once(flag, [&] {
            waiter = blocked_on(flag, [&] {
                std::call_once(flag, [&] {
                    const std::lock_guard<std::mutex> guard(turn);
                    std::puts("the waiter takes over");
                });
            });
            throw 3;
        });
    });
    held.unlock();
    waiter.join();
    std::call_once(flag, [] { std::puts("run twice"); });
}

template <class Mutex, class Guard, class Leave> void contend_and_leave(Leave leave)
{
    Mutex mutex;

    mutex.lock();
    std::thread thread = blocked_on(mutex, [&] {
        report([&] {
            const Guard guard(mutex);
            leave();
        });
    });
    mutex.unlock();
    thread.join();
    std::printf("free again: %d\n", std::unique_lock<Mutex>(mutex, std::try_to_lock).owns_lock());
}

void unwinding_unlocks()
{
    contend_and_leave<std::mutex, std::lock_guard<std::mutex>>([] { throw 4; });
    contend_and_leave<std::shared_mutex, std::shared_lock<std::shared_mutex>>([] { throw 5; });
    contend_and_leave<std::mutex, std::lock_guard<std::mutex>>([] { pthread_exit(nullptr); });
}

template <class Object, class Body> void cancel_in(const Object &object, Body body)
{
    std::thread thread = blocked_on(object, [&] { report(body); });

    pthread_cancel(thread.native_handle());
    thread.join();
}

void cancelled_waits()
{
    std::mutex mutex;
    std::condition_variable condition;
    std::once_flag flag;
    sem_t semaphore;

    sem_init(&semaphore, 0, 0);
#if _GLIBCXX_RELEASE >= 12 // before that, the wait is noexcept
    cancel_in(condition, [&] {
        std::unique_lock<std::mutex> lock(mutex);
        condition.wait_for(lock, std::chrono::hours(1), [] { return false; });
    });
#endif
    std::printf("free again: %d\n",
                std::unique_lock<std::mutex>(mutex, std::try_to_lock).owns_lock());
    cancel_in(semaphore, [&] { sem_wait(&semaphore); });
    cancel_in(semaphore, [&] { std::call_once(flag, [&] { sem_wait(&semaphore); }); });
    std::call_once(flag, [] { std::puts("the routine runs again"); });
}

// libstdc++ builds these on pthread_once and on futex calls through syscall().
void futures()
{
    std::promise<int> promise;
    std::future<int> future = promise.get_future();

    std::printf("status %d\n", static_cast<int>(future.wait_for(std::chrono::microseconds(200))));
    std::thread thread([&] { report([&] { future.get(); }); });
    promise.set_exception(std::make_exception_ptr(6));
    thread.join();
    try {
        promise.set_value(1);
    } catch (const std::future_error &error) {
        std::puts(error.what());
    }
}

constexpr struct {
    const char *name;
    void (*run)();
} cases[] = {
    {"once-throws", once_throws},
    {"once-throws-to-waiter", once_throws_to_waiter},
    {"unwinding-unlocks", unwinding_unlocks},
    {"cancelled-waits", cancelled_waits},
    {"futures", futures},
};

} // namespace

int main(int count, char **arguments)
{
    alarm(20);
    for (const auto &scenario : cases) {
        if (count == 1) {
            std::puts(scenario.name);
        } else if (std::strcmp(arguments[1], scenario.name) == 0) {
            scenario.run();
            return 0;
        }
    }
    if (count > 1)
        (void)std::fprintf(stderr, "transparent-cxx: no case is named '%s'\n", arguments[1]);
    return count > 1 ? 2 : 0;
}
