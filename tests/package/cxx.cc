// The headers from C++.
#include <csetjmp>
#include <cstdarg>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <shared_mutex>
#include <stdexcept>
#include <thread>
#include <vector>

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

static void a_recursive_mutex_counts_its_holds(void ** /*state*/)
{
    libsync::recursive_mutex mutex;
    const auto is_free = [&mutex] {
        bool taken = false;

        std::thread([&] { taken = libsync::unique_lock(mutex, 1ms).owns_lock(); }).join();
        return taken;
    };

    {
        const libsync::lock_guard outer(mutex);

        assert_true(libsync::unique_lock(mutex, std::try_to_lock).owns_lock());
        assert_true(libsync::unique_lock(mutex, std::chrono::steady_clock::now()).owns_lock());
        assert_false(is_free());
    }
    assert_true(is_free());
}

static void guards_unlock_what_they_hold(void ** /*state*/)
{
    libsync::mutex a, b, c, d, e;
    libsync::shared_mutex shared;

    {
        const libsync::scoped_lock five(a, b, c, d, e);
        const libsync::scoped_lock none;
        libsync::shared_lock reading(shared);
        const libsync::shared_lock moved(std::move(reading));

        assert_true(sync_microlock_is_locked(e.native_handle()) && moved.owns_lock());
    }
    {
        const libsync::scoped_lock two(e, shared);

        assert_true(sync_microlock_is_locked(e.native_handle()));
    }
    assert_false(sync_microlock_is_locked(e.native_handle()));
    assert_true(libsync::unique_lock(shared, std::try_to_lock).owns_lock());
}

static void a_semaphore_and_a_latch_pass_work_on(void ** /*state*/)
{
    static libsync::counting_semaphore<3> permits(1);
    static libsync::latch done(2);
    int result = 0;

    assert_true(permits.try_acquire());
    assert_false(permits.try_acquire() || permits.try_acquire_for(1ms) || done.try_wait());
    assert_false(permits.try_acquire_until(std::chrono::system_clock::now() + 1ms));

    std::thread worker([&result] {
        permits.acquire();
        permits.acquire();
        result = 1;
        done.count_down();
    });
    permits.release(2);
    done.arrive_and_wait();
    assert_true(result == 1 && done.try_wait());
    worker.join();
}

// Thread i takes part in 100 * i phases, and then drops out.
static void a_barrier_completes_each_phase_once(void ** /*state*/)
{
    constexpr int count = 4;
    int added[count + 1] = {}, phases = 0, total = 0;
    libsync::barrier barrier(count, [&]() noexcept {
        phases++;
        for (int &amount : added)
            total += std::exchange(amount, 0);
    });
    std::vector<std::thread> threads;
    std::atomic<bool> was_early{false};

    for (int i = 1; i <= count; i++) {
        threads.emplace_back([&, i] {
            for (int phase = 1; phase <= 100 * i; phase++) {
                added[i] = 1;
                barrier.wait(barrier.arrive());
                was_early = was_early || phases != phase;
            }
            barrier.arrive_and_drop();
        });
    }
    for (std::thread &thread : threads)
        thread.join();
    assert_false(was_early);
    assert_int_equal(phases, 401);
    assert_int_equal(total, 1000);
}

static void a_notified_condvar_may_be_destroyed(void ** /*state*/)
{
    for (int round = 0; round < 200; round++) {
        auto changed = std::make_unique<libsync::condition_variable_any>();
        libsync::shared_mutex mutex;
        libsync::latch holding(1);
        bool ready = false;
        std::thread waiter([&, condvar = changed.get()] {
            libsync::shared_lock lock(mutex);

            holding.count_down();
            condvar->wait(lock, [&] { return ready; });
        });

        holding.wait();
        libsync::unique_lock lock(mutex);
        ready = true;
        changed->notify_one();
        changed.reset();
        lock.unlock();
        waiter.join();
    }
}

// The request comes at any point of the wait, and in odd rounds from the lock's holder.
static void a_stop_request_ends_a_wait(void ** /*state*/)
{
    libsync::condition_variable_any changed;
    libsync::mutex mutex;

    for (int round = 0; round < 300; round++) {
        bool result = true;
        std::jthread waiter([&](const std::stop_token &stop) {
            const auto never = [] { return false; };
            libsync::unique_lock lock(mutex);

            result =
                round % 3 == 0 ? changed.wait(lock, stop, never)
                : round % 3 == 1
                    ? changed.wait_for(lock, stop, 1h, never)
                    : changed.wait_until(lock, stop, std::chrono::system_clock::now() + 1h, never);
        });
        {
            std::unique_lock lock(mutex, std::defer_lock);

            for (int i = 0; i < round % 7; i++)
                std::this_thread::yield();
            if (round % 2)
                lock.lock();
            waiter.request_stop();
        }
        waiter.join();
        assert_false(result);
    }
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
        cmocka_unit_test(a_condvar_waits<libsync::condition_variable_any>),
        cmocka_unit_test(a_recursive_mutex_counts_its_holds),
        cmocka_unit_test(guards_unlock_what_they_hold),
        cmocka_unit_test(a_semaphore_and_a_latch_pass_work_on),
        cmocka_unit_test(a_barrier_completes_each_phase_once),
        cmocka_unit_test(a_notified_condvar_may_be_destroyed),
        cmocka_unit_test(a_stop_request_ends_a_wait),
        cmocka_unit_test(an_exception_leaves_a_once_unrun),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
