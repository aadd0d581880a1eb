// Usage: locks KIND
// In each round one thread holds a lock for a long time while three wait, and each of those then
// holds it briefly. The program times its own waits, and prints the sums as JSON: `total`, and
// `long` for the part before the first waiter has the lock.
#include <linux/futex.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include <absl/synchronization/mutex.h>
#include <glib.h>
#include <omp.h>

#define NAMED extern "C" __attribute__((noinline))

using section = std::function<void()>;
using lock_kind = void (*)(const section &, int round);

constexpr int rounds = 4, waiters = 3;

static int64_t now()
{
    return std::chrono::steady_clock::now().time_since_epoch().count();
}

NAMED void long_hold(lock_kind with_lock, int round, sem_t *is_held)
{
    with_lock(
        [=] {
            for (int i = 0; i < waiters; i++)
                sem_post(is_held);
            usleep(50000);
        },
        round);
    asm volatile("");
}

NAMED void short_hold(lock_kind with_lock, int round, int64_t *began, int64_t *ended)
{
    *began = now();
    with_lock(
        [=] {
            *ended = now();
            usleep(10000);
        },
        round);
    if (!*ended)
        *ended = now();
}

static std::mutex standard_mutex;
// NOLINTNEXTLINE(cert-err58-cpp): this constructor runs at compile time
static absl::Mutex abseil_mutex(absl::kConstInit);
static GMutex glib_mutex;
static GRecMutex glib_recursive_mutex;
static GRWLock glib_rwlock;
static gint glib_bits;
static omp_lock_t openmp_lock;
static omp_nest_lock_t openmp_nest_lock;
static std::atomic<uint32_t> vector_lock, never_set;

// It also waits on a second futex, which comes first in the array.
static void with_vector_lock(const section &body, int /*round*/)
{
    const uint32_t flags = 2 | FUTEX_PRIVATE_FLAG; // 32 bits
    const struct {
        uint64_t expected, address;
        uint32_t flags, reserved;
    } futexes[] = {{0, reinterpret_cast<uintptr_t>(&never_set), flags, 0},
                   {2, reinterpret_cast<uintptr_t>(&vector_lock), flags, 0}};

    while (vector_lock.exchange(2) != 0) {
        if (syscall(449, futexes, 2, 0, nullptr, 0) < 0 && errno == ENOSYS)
            _exit(77);
    }
    body();
    vector_lock = 0;
    syscall(SYS_futex, &vector_lock, FUTEX_WAKE_PRIVATE, 1);
}

template <int Round> static void initialize_once(const section &body)
{
    static const bool done = (body(), true);
    (void)done;
}

static lock_kind kind_named(const char *name)
{
    const std::map<std::string, lock_kind> kinds = {
        {"std",
         [](const section &body, int) {
             const std::lock_guard<std::mutex> guard(standard_mutex);
             body();
         }},
        {"absl",
         [](const section &body, int) {
             const absl::MutexLock guard(&abseil_mutex);
             body();
         }},
        {"glib",
         [](const section &body, int) {
             g_mutex_lock(&glib_mutex);
             body();
             g_mutex_unlock(&glib_mutex);
         }},
        {"glib-recursive",
         [](const section &body, int) {
             g_rec_mutex_lock(&glib_recursive_mutex);
             body();
             g_rec_mutex_unlock(&glib_recursive_mutex);
         }},
        {"glib-rwlock",
         [](const section &body, int) {
             g_rw_lock_writer_lock(&glib_rwlock);
             body();
             g_rw_lock_writer_unlock(&glib_rwlock);
         }},
        {"glib-bit",
         [](const section &body, int) {
             g_bit_lock(&glib_bits, 3);
             body();
             g_bit_unlock(&glib_bits, 3);
         }},
        {"critical",
         [](const section &body, int) {
#pragma omp critical
             body();
         }},
        {"named-critical",
         [](const section &body, int) {
#pragma omp critical(tally)
             body();
         }},
        {"omp-lock",
         [](const section &body, int) {
             omp_set_lock(&openmp_lock);
             body();
             omp_unset_lock(&openmp_lock);
         }},
        {"omp-nest-lock",
         [](const section &body, int) {
             omp_set_nest_lock(&openmp_nest_lock);
             omp_set_nest_lock(&openmp_nest_lock);
             omp_unset_nest_lock(&openmp_nest_lock);
             body();
             omp_unset_nest_lock(&openmp_nest_lock);
         }},
        {"waitv", with_vector_lock},
        {"static",
         [](const section &body, int round) {
             void (*const statics[rounds])(const section &) = {
                 initialize_once<0>, initialize_once<1>, initialize_once<2>, initialize_once<3>};
             statics[round](body);
         }},
    };

    return kinds.at(name);
}

// Abseil's waits for a condition sleep on the same word as its waits for a lock, and are idle.
static void await_conditions()
{
    absl::CondVar changed;
    int stage = 0;
    const auto is_second = [&] { return stage == 2; };
    std::thread waiter([&] {
        const absl::MutexLock guard(&abseil_mutex);

        while (stage == 0)
            changed.Wait(&abseil_mutex);
        abseil_mutex.Await(absl::Condition(&is_second));
    });

    for (int i = 0; i < 2; i++) {
        usleep(i == 0 ? 200000 : 100000); // a stripped library has no name for the first wait

        const absl::MutexLock guard(&abseil_mutex);
        stage++;
        changed.Signal();
    }
    waiter.join();
}

int main(int argc, char **argv)
{
    int64_t total = 0, long_part = 0;
    sem_t is_held;

    if (argc != 2 || std::string(argv[1]) == "absl-conditions") {
        await_conditions();
        return 0;
    }

    const lock_kind kind = kind_named(argv[1]);
    omp_init_lock(&openmp_lock);
    omp_init_nest_lock(&openmp_nest_lock);
    sem_init(&is_held, 0, 0);
    for (int round = 0; round < rounds; round++) {
        int64_t began[waiters] = {}, ended[waiters] = {};
        std::vector<std::thread> threads(waiters);

        for (int i = 0; i < waiters; i++)
            threads[i] = std::thread([&, i] {
                sem_wait(&is_held);
                short_hold(kind, round, &began[i], &ended[i]);
            });
        long_hold(kind, round, &is_held);
        for (std::thread &thread : threads)
            thread.join();
        for (int i = 0; i < waiters; i++) {
            total += ended[i] - began[i];
            long_part += std::max<int64_t>(*std::min_element(ended, ended + waiters) - began[i], 0);
        }
    }
    std::printf("{\"total\": %lld, \"long\": %lld}\n", static_cast<long long>(total),
                static_cast<long long>(long_part));
}
