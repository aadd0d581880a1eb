// Usage: small NAME
// Small tests for `syncscope explore --exhaustive`. check-exhaustive says what each must give.
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <string>
#include <thread>

#include <fcntl.h>
#include <poll.h>
#include <semaphore.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

namespace
{

std::mutex mutex;
std::condition_variable changed;
std::atomic<bool> flag;
int counter;

void require(bool condition)
{
    if (!condition)
        std::abort();
}

void spawn_and_join()
{
}

template <typename First, typename... Rest> void spawn_and_join(First first, Rest... rest)
{
    std::thread thread(first);

    spawn_and_join(rest...);
    thread.join();
}

void increment()
{
    const std::lock_guard<std::mutex> guard(mutex);

    counter++;
}

int read_counter()
{
    const std::lock_guard<std::mutex> guard(mutex);

    return counter;
}

void publish()
{
    counter = 1;
    flag.store(true, std::memory_order_release);
}

template <typename Pause> void await_flag(Pause pause)
{
    spawn_and_join(
        [pause] {
            while (!flag.load(std::memory_order_acquire))
                pause();
            require(counter == 1);
        },
        publish);
}

void ninety_orders()
{
    const auto twice = [] {
        increment();
        increment();
    };

    spawn_and_join(twice, twice, twice);
    require(counter == 6);
}

// It fails in just one of the 90 orders.
void one_order_in_ninety()
{
    static int order;
    const auto twice = [](int digit) {
        return [digit] {
            for (int i = 0; i < 2; i++) {
                const std::lock_guard<std::mutex> guard(mutex);

                order = order * 10 + digit;
            }
        };
    };

    spawn_and_join(twice(1), twice(2), twice(3));
    require(order != 321231);
}

void independent()
{
    const auto alone = [] {
        std::mutex own;

        for (int i = 0; i < 3; i++)
            const std::lock_guard<std::mutex> guard(own);
    };

    spawn_and_join(alone, alone, alone);
}

void spinlock()
{
    const auto section = [] {
        while (flag.exchange(true, std::memory_order_acquire)) {
        }
        counter++;
        flag.store(false, std::memory_order_release);
    };

    spawn_and_join(section, section, section);
    require(counter == 3);
}

void swap_loop()
{
    static std::atomic<int> total;
    const auto add = [] {
        for (int old = total.load(std::memory_order_relaxed);
             !total.compare_exchange_weak(old, old + 1, std::memory_order_relaxed);) {
        }
    };

    spawn_and_join(add, add);
    require(total == 2);
}

void polls_under_lock()
{
    spawn_and_join(
        [] {
            while (!read_counter()) {
            }
        },
        increment);
}

// This loop holds the lock at its head. The other thread needs what it did before the first turn.
void polls_holding_lock()
{
    spawn_and_join(
        [] {
            std::unique_lock<std::mutex> lock(mutex);

            for (counter = 1; counter != 2; lock.lock())
                lock.unlock();
        },
        [] {
            while (!read_counter()) {
            }
            increment();
        });
}

// Each turn looks the same from the thread's own registers and stack, but does work.
void works_in_global()
{
    static std::atomic<bool> is_late;

    spawn_and_join(
        [] {
            while (read_counter() < 6)
                increment();
        },
        [] { is_late = read_counter() == 5; });
    require(!is_late);
}

// The poller's stack looks the same at each turn, but only because the other thread has changed it.
void refills_own_stack()
{
    struct {
        int slot;
    } box = {};
    std::thread taker([&box] {
        static int taken;

        for (int i = 0; i < 4; i++) {
            const std::lock_guard<std::mutex> guard(mutex);

            taken += box.slot;
            box.slot = 0;
        }
        require(taken < 4);
        increment();
    });

    for (bool is_done = false; !is_done;) {
        const std::lock_guard<std::mutex> guard(mutex);

        box.slot = 1;
        is_done = counter;
    }
    taker.join();
}

// The loop counts its turns somewhere that is easy to overlook. What follows it can lose an update.
void loops_then_races(bool (*goes_on)())
{
    const auto add = [] {
        const int old = read_counter();
        const std::lock_guard<std::mutex> guard(mutex);

        counter = old + 1;
    };
    std::thread other(add);

    while (goes_on())
        std::this_thread::yield();
    add();
    other.join();
    require(counter == 2);
}

void counts_in_libc()
{
    static char words[] = "a a a a a a a a a a";

    (void)strtok(words, " "); // NOLINT: its hidden state is the point
    loops_then_races([] { return strtok(nullptr, " ") != nullptr; }); // NOLINT: as above
}

void counts_in_key()
{
    static pthread_key_t key;

    pthread_key_create(&key, nullptr);
    loops_then_races([] {
        const uintptr_t turns = reinterpret_cast<uintptr_t>(pthread_getspecific(key));

        return pthread_setspecific(key, reinterpret_cast<void *>(turns + 1)) == 0 && turns < 9;
    });
}

void counts_in_thread_local()
{
    static thread_local volatile int turns;

    loops_then_races([] { return (turns = turns + 1) < 9; });
}

void counts_in_mapping()
{
    static volatile int *turns;

    turns = static_cast<int *>(
        mmap(nullptr, sizeof *turns, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    loops_then_races([] { return (*turns = *turns + 1) < 9; });
}

// It fails only if it sees the poller hold the lock in two separate turns.
void watches_poller()
{
    const auto is_held = [] { return !std::unique_lock<std::mutex>(mutex, std::try_to_lock); };

    spawn_and_join(
        [] {
            while (!read_counter()) {
            }
        },
        [is_held] {
            require(!(is_held() && !is_held() && is_held()));
            increment();
        });
}

void backs_off()
{
    static std::mutex other;
    const auto take_both = [](std::mutex *first, std::mutex *second) {
        return [=] {
            for (first->lock(); !second->try_lock(); first->lock())
                first->unlock();
            second->unlock();
            first->unlock();
        };
    };

    spawn_and_join(take_both(&mutex, &other), take_both(&other, &mutex));
}

void destroys_held_mutex()
{
    spawn_and_join(increment, [] { require(pthread_mutex_destroy(mutex.native_handle()) == 0); });
}

void cancels(void *(*function)(void *))
{
    pthread_t thread;
    void *result = nullptr;

    pthread_create(&thread, nullptr, function, nullptr);
    const bool is_late = read_counter();
    pthread_cancel(thread);
    pthread_join(thread, &result);
    require(!is_late || result != PTHREAD_CANCELED);
}

void cancels_at_test()
{
    cancels([](void *) -> void * {
        increment();
        pthread_testcancel();
        return nullptr;
    });
}

void cancels_semaphore_wait()
{
    cancels([](void *) -> void * {
        sem_t never_posted;

        sem_init(&never_posted, 0, 0);
        sem_wait(&never_posted);
        return nullptr;
    });
}

void counts_turns()
{
    static volatile long turns;

    await_flag([] { turns = turns + 1; });
}

void gives_up()
{
    spawn_and_join(
        [] {
            for (int turns = 0; !flag; turns++) {
                require(turns < 50);
                std::this_thread::yield();
            }
        },
        publish);
}

void spins_for_ever()
{
    spawn_and_join(
        [] {
            while (read_counter() != 1)
                std::this_thread::yield();
        },
        [] {
            increment();
            increment();
        });
}

// The spinner can go on only after a timeout that waits for every other thread.
void spins_through_long_sleep()
{
    spawn_and_join(
        [] {
            while (!flag)
                std::this_thread::yield();
            increment();
        },
        [] {
            sleep(2);
            flag = true;
            require(read_counter() == 0);
        });
}

// The guard must not expire merely because the search has stopped running the spinner.
void guards_spinner()
{
    spawn_and_join(
        [] {
            while (!flag.load(std::memory_order_relaxed))
                std::this_thread::yield();
            increment();
            changed.notify_one();
        },
        [] { flag.store(true, std::memory_order_relaxed); },
        [] {
            std::unique_lock<std::mutex> lock(mutex);

            require(changed.wait_for(lock, std::chrono::seconds(10), [] { return counter == 1; }));
        });
}

void waits_without_loop()
{
    spawn_and_join(
        [] {
            std::unique_lock<std::mutex> lock(mutex);

            if (!counter)
                changed.wait(lock); // NOLINT: the bug is that a spurious wake gets past it
            require(counter == 1);
        },
        [] {
            increment();
            changed.notify_one();
        });
}

void outlives_main()
{
    std::thread([] { require(read_counter() == 0); }).detach();
    increment();
}

void event_descriptor()
{
    const int descriptor = eventfd(0, 0);

    spawn_and_join(
        [descriptor] {
            pollfd awaited = {descriptor, POLLIN, 0};

            while (poll(&awaited, 1, 10) == 0) {
            }
            require(counter == 1);
        },
        [descriptor] {
            counter = 1;
            eventfd_write(descriptor, 1);
        });
}

// Different locks guard the two halves, so only the random runs of an unmodified build find this.
void races_between_calls()
{
    const auto add = [] {
        std::mutex own;
        const int old = *static_cast<volatile int *>(&counter);

        own.lock();
        own.unlock();
        counter = old + 1;
    };

    spawn_and_join(add, add);
    require(counter == 2);
}

// Each run leaves a file one byte longer, and takes another path.
void depends_on_file()
{
    const int file = open("runs", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);

    require(write(file, "x", 1) == 1);
    if (lseek(file, 0, SEEK_CUR) % 2)
        spawn_and_join(increment, increment);
    else
        spawn_and_join(publish);
    spawn_and_join(increment, increment);
}

void forks()
{
    if (fork() == 0)
        _exit(0);
    spawn_and_join(increment, increment);
}

} // namespace

int main(int argc, char **argv)
{
    const std::map<std::string, void (*)()> tests = {
        {"ninety-orders", ninety_orders},
        {"one-order-in-ninety", one_order_in_ninety},
        {"independent", independent},
        {"spins", [] { await_flag([] {}); }},
        {"yields", [] { await_flag(std::this_thread::yield); }},
        {"sleeps", [] { await_flag([] { usleep(1000); }); }},
        {"spinlock", spinlock},
        {"swap-loop", swap_loop},
        {"polls-under-lock", polls_under_lock},
        {"polls-holding-lock", polls_holding_lock},
        {"works-in-global", works_in_global},
        {"refills-own-stack", refills_own_stack},
        {"counts-in-libc", counts_in_libc},
        {"counts-in-key", counts_in_key},
        {"counts-in-thread-local", counts_in_thread_local},
        {"counts-in-mapping", counts_in_mapping},
        {"watches-poller", watches_poller},
        {"backs-off", backs_off},
        {"destroys-held-mutex", destroys_held_mutex},
        {"cancels-at-test", cancels_at_test},
        {"cancels-semaphore-wait", cancels_semaphore_wait},
        {"counts-turns", counts_turns},
        {"gives-up", gives_up},
        {"spins-for-ever", spins_for_ever},
        {"spins-through-long-sleep", spins_through_long_sleep},
        {"guards-spinner", guards_spinner},
        {"waits-without-loop", waits_without_loop},
        {"outlives-main", outlives_main},
        {"event-descriptor", event_descriptor},
        {"races-between-calls", races_between_calls},
        {"depends-on-file", depends_on_file},
        {"forks", forks},
        {"one-thread", increment},
    };

    require(argc == 2);
    tests.find(argv[1])->second();
}
