// The headers from C++.
#include <csetjmp>
#include <cstdarg>
#include <cstddef>
#include <cstdint>
#include <shared_mutex>
#include <stdexcept>
#include <thread>

extern "C" {
#include <cmocka.h>
}

#include <sync/cxx.hpp>

static void waits_take_std_atomic_and_plain_types(void ** /*state*/)
{
    enum class Phase : uint16_t {
        early,
        late,
    };
    const sync_deadline_t now = sync_deadline_at(0);
    std::atomic<int64_t> wide{-1};
    std::atomic<Phase> phase{Phase::late};
    const void *pointer = nullptr;

    assert_false(sync_atomic_wait_until(&wide, -1, now));
    assert_true(sync_atomic_wait_until(&wide, UINT32_MAX, now));
    assert_false(sync_atomic_wait_until(&phase, Phase::late, now));
    assert_false(sync_atomic_wait_until(&pointer, nullptr, now));
    sync_atomic_wait(&phase, Phase::early);
    sync_atomic_notify_all(&phase);
}

static void an_exception_releases_the_guard(void ** /*state*/)
{
    sync_microlock_t lock = SYNC_MICROLOCK_INIT;

    try {
        SYNC_MICROLOCK_GUARD(&lock);
        assert_true(sync_microlock_is_locked(&lock));
        throw std::runtime_error("leaving");
    } catch (const std::runtime_error &) {
        assert_false(sync_microlock_is_locked(&lock));
    }
}

using namespace std::chrono_literals;

static_assert(sizeof(libsync::mutex) == 1 && sizeof(libsync::shared_mutex) == 4 &&
              sizeof(libsync::condition_variable) == 1 && sizeof(libsync::once_flag) == 1);
static_assert(std::is_trivially_destructible_v<libsync::mutex> &&
              !std::is_copy_constructible_v<libsync::mutex>);

static void scoped_lock_takes_two_in_either_order(void ** /*state*/)
{
    libsync::mutex a{};
    libsync::shared_mutex b{};
    int total = 0;
    std::thread other([&] {
        for (int i = 0; i < 10000; i++) {
            const std::scoped_lock both(a, b);
            total++;
        }
    });

    for (int i = 0; i < 10000; i++) {
        const std::scoped_lock both(b, a);
        total++;
    }
    other.join();
    assert_int_equal(total, 20000);
}

static void shared_and_timed_locks_work(void ** /*state*/)
{
    libsync::shared_mutex mutex;
    const std::shared_lock reading(mutex);
    const auto end = std::chrono::system_clock::now() + 2ms;
    bool shared = false, exclusive = true;

    std::thread([&] {
        shared = std::shared_lock(mutex, std::chrono::hours::max()).owns_lock();
        shared &= std::shared_lock(mutex, std::chrono::steady_clock::time_point::min()).owns_lock();
        exclusive = std::unique_lock(mutex, std::chrono::seconds::min()).owns_lock() ||
                    std::unique_lock(mutex, 0.5ms).owns_lock() ||
                    std::unique_lock(mutex, end).owns_lock();
    }).join();
    assert_true(shared && !exclusive);
    assert_true(std::chrono::system_clock::now() >= end);
}

template <typename Condvar> static void a_condvar_waits(void ** /*state*/)
{
    libsync::mutex mutex;
    Condvar changed{};
    bool ready = false;
    std::unique_lock lock(mutex);
    const auto start = std::chrono::steady_clock::now();

    assert_false(changed.wait_for(lock, 1ms, [&] { return ready; }));
    assert_false(changed.wait_until(lock, start + 2ms, [&] { return ready; }));
    assert_true(std::chrono::steady_clock::now() >= start + 2ms);

    std::thread other([&] {
        const std::lock_guard guard(mutex);
        ready = true;
        changed.notify_all();
    });
    changed.wait(lock, [&] { return ready; });
    lock.unlock();
    other.join();
}

static void an_exception_leaves_a_once_unrun(void ** /*state*/)
{
    libsync::once_flag flag{};
    int total = 0;
    const auto add = [&total](int amount) {
        total += amount;
        if (amount == 1)
            throw std::runtime_error("not yet");
    };

    try {
        libsync::call_once(flag, add, 1);
    } catch (const std::runtime_error &) {
        libsync::call_once(flag, add, 10);
    }
    libsync::call_once(flag, add, 100);
    assert_int_equal(total, 11);
}

int main()
{
    const CMUnitTest tests[] = {
        cmocka_unit_test(waits_take_std_atomic_and_plain_types),
        cmocka_unit_test(an_exception_releases_the_guard),
        cmocka_unit_test(scoped_lock_takes_two_in_either_order),
        cmocka_unit_test(shared_and_timed_locks_work),
        cmocka_unit_test(a_condvar_waits<libsync::condition_variable>),
        cmocka_unit_test(a_condvar_waits<std::condition_variable_any>),
        cmocka_unit_test(an_exception_leaves_a_once_unrun),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
