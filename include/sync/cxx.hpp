/*
 * Thin C++17 types, for std::scoped_lock, std::unique_lock, std::shared_lock and
 * std::condition_variable_any. Each is the size of its C object, and has that object's contract.
 *
 *     libsync::mutex mutex;                           // constant-initialized
 *     std::scoped_lock guard(mutex);
 *
 * A timeout of any size or clock is safe: it saturates, and never ends early.
 */
#ifndef SYNC_CXX_HPP
#define SYNC_CXX_HPP

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <utility>

#ifndef SYNC_ALL_H /* which the single-file sync.h also defines */
#include <sync/all.h>
#endif

namespace libsync
{

namespace impl
{

/* Computed in floating point, where no duration overflows. A NaN counts as already expired. */
using nanoseconds = std::chrono::duration<long double, std::nano>;

inline sync_deadline_t deadline_after(nanoseconds timeout) noexcept
{
    if (!(timeout.count() > 0))
        return sync_deadline_at(0);
    if (timeout.count() >= static_cast<long double>(INT64_MAX / 2))
        return sync_deadline_never();
    return sync_deadline_after(static_cast<int64_t>(timeout.count()) + 1);
}

/* Tries at least once, and until the time's own clock agrees that it has passed. */
template <typename Clock, typename Duration, typename Attempt>
bool until(const std::chrono::time_point<Clock, Duration> &time, Attempt attempt)
{
    const auto time_left = [&time] {
        return nanoseconds(time.time_since_epoch()) - nanoseconds(Clock::now().time_since_epoch());
    };

    while (!attempt(deadline_after(time_left()))) {
        if (!(time_left().count() > 0))
            return false;
    }
    return true;
}

/*
 * Holds a C object, which cannot be copied or moved. Each type has a constructor of its own, or in
 * C++17 it would be an aggregate, and {} would not compile.
 */
template <typename Native> class wrapper
{
  public:
    wrapper(const wrapper &) = delete;
    wrapper &operator=(const wrapper &) = delete;

    using native_handle_type = Native *;

    Native *native_handle() noexcept
    {
        return &native;
    }

  protected:
    constexpr wrapper() noexcept = default;

    ~wrapper() = default;

    Native native{};
};

} // namespace impl

/* As std::timed_mutex. */
class SYNC_CAPABILITY("mutex") mutex : public impl::wrapper<sync_microlock_t>
{
  public:
    constexpr mutex() noexcept
    {
    }

    void lock() SYNC_ACQUIRES() SYNC_NO_THREAD_SAFETY_ANALYSIS
    {
        sync_microlock_lock(&native);
    }

    [[nodiscard]] bool try_lock() noexcept SYNC_TRY_ACQUIRES(true) SYNC_NO_THREAD_SAFETY_ANALYSIS
    {
        return sync_microlock_trylock(&native);
    }

    [[nodiscard]] bool try_lock_for(impl::nanoseconds timeout) SYNC_TRY_ACQUIRES(true)
        SYNC_NO_THREAD_SAFETY_ANALYSIS
    {
        return sync_microlock_lock_until(&native, impl::deadline_after(timeout));
    }

    template <typename Clock, typename Duration>
    [[nodiscard]] bool try_lock_until(const std::chrono::time_point<Clock, Duration> &time)
        SYNC_TRY_ACQUIRES(true)
    {
        return impl::until(time, [this](sync_deadline_t deadline) SYNC_NO_THREAD_SAFETY_ANALYSIS {
            return sync_microlock_lock_until(&native, deadline);
        });
    }

    void unlock() noexcept SYNC_RELEASES() SYNC_NO_THREAD_SAFETY_ANALYSIS
    {
        sync_microlock_unlock(&native);
    }
};

/* As std::shared_timed_mutex. For the upgradable mode, use the C calls on native_handle(). */
class SYNC_CAPABILITY("rwlock") shared_mutex : public impl::wrapper<sync_rwlock_t>
{
  public:
    constexpr shared_mutex() noexcept
    {
    }

    void lock() SYNC_ACQUIRES() SYNC_NO_THREAD_SAFETY_ANALYSIS
    {
        sync_rwlock_write_lock(&native);
    }

    [[nodiscard]] bool try_lock() noexcept SYNC_TRY_ACQUIRES(true) SYNC_NO_THREAD_SAFETY_ANALYSIS
    {
        return sync_rwlock_write_trylock(&native);
    }

    [[nodiscard]] bool try_lock_for(impl::nanoseconds timeout) SYNC_TRY_ACQUIRES(true)
        SYNC_NO_THREAD_SAFETY_ANALYSIS
    {
        return sync_rwlock_write_lock_until(&native, impl::deadline_after(timeout));
    }

    template <typename Clock, typename Duration>
    [[nodiscard]] bool try_lock_until(const std::chrono::time_point<Clock, Duration> &time)
        SYNC_TRY_ACQUIRES(true)
    {
        return impl::until(time, [this](sync_deadline_t deadline) SYNC_NO_THREAD_SAFETY_ANALYSIS {
            return sync_rwlock_write_lock_until(&native, deadline);
        });
    }

    void unlock() noexcept SYNC_RELEASES() SYNC_NO_THREAD_SAFETY_ANALYSIS
    {
        sync_rwlock_write_unlock(&native);
    }

    void lock_shared() SYNC_ACQUIRES_SHARED() SYNC_NO_THREAD_SAFETY_ANALYSIS
    {
        sync_rwlock_read_lock(&native);
    }

    [[nodiscard]] bool try_lock_shared() noexcept SYNC_TRY_ACQUIRES_SHARED(true)
        SYNC_NO_THREAD_SAFETY_ANALYSIS
    {
        return sync_rwlock_read_trylock(&native);
    }

    [[nodiscard]] bool try_lock_shared_for(impl::nanoseconds timeout) SYNC_TRY_ACQUIRES_SHARED(true)
        SYNC_NO_THREAD_SAFETY_ANALYSIS
    {
        return sync_rwlock_read_lock_until(&native, impl::deadline_after(timeout));
    }

    template <typename Clock, typename Duration>
    [[nodiscard]] bool try_lock_shared_until(const std::chrono::time_point<Clock, Duration> &time)
        SYNC_TRY_ACQUIRES_SHARED(true)
    {
        return impl::until(time, [this](sync_deadline_t deadline) SYNC_NO_THREAD_SAFETY_ANALYSIS {
            return sync_rwlock_read_lock_until(&native, deadline);
        });
    }

    void unlock_shared() noexcept SYNC_RELEASES_SHARED() SYNC_NO_THREAD_SAFETY_ANALYSIS
    {
        sync_rwlock_read_unlock(&native);
    }
};

/* As std::condition_variable, for a libsync::mutex. */
class condition_variable : public impl::wrapper<sync_condvar_t>
{
    using held = std::unique_lock<mutex>;

  public:
    constexpr condition_variable() noexcept
    {
    }

    void notify_one() noexcept
    {
        sync_condvar_signal(&native);
    }

    void notify_all() noexcept
    {
        sync_condvar_broadcast(&native);
    }

    void wait(held &lock)
    {
        (void)await(lock, sync_deadline_never());
    }

    template <typename Predicate> void wait(held &lock, Predicate is_ready)
    {
        while (!is_ready())
            wait(lock);
    }

    std::cv_status wait_for(held &lock, impl::nanoseconds timeout)
    {
        return status(await(lock, impl::deadline_after(timeout)));
    }

    template <typename Predicate>
    bool wait_for(held &lock, impl::nanoseconds timeout, Predicate is_ready)
    {
        for (const sync_deadline_t deadline = impl::deadline_after(timeout); !is_ready();) {
            if (!await(lock, deadline))
                return is_ready();
        }
        return true;
    }

    /* If the clock was set back, this is a spurious return: a second wait could miss a signal. */
    template <typename Clock, typename Duration>
    std::cv_status wait_until(held &lock, const std::chrono::time_point<Clock, Duration> &time)
    {
        bool waited = false;

        return status(impl::until(time, [&](sync_deadline_t deadline) {
            return std::exchange(waited, true) || await(lock, deadline);
        }));
    }

    template <typename Clock, typename Duration, typename Predicate>
    bool wait_until(held &lock, const std::chrono::time_point<Clock, Duration> &time,
                    Predicate is_ready)
    {
        while (!is_ready()) {
            if (wait_until(lock, time) == std::cv_status::timeout)
                return is_ready();
        }
        return true;
    }

  private:
    bool await(held &lock, sync_deadline_t deadline) SYNC_NO_THREAD_SAFETY_ANALYSIS
    {
        return sync_condvar_wait_until(&native, lock.mutex()->native_handle(), deadline);
    }

    static std::cv_status status(bool signalled) noexcept
    {
        return signalled ? std::cv_status::no_timeout : std::cv_status::timeout;
    }
};

/* As std::once_flag. */
class once_flag : public impl::wrapper<sync_once_t>
{
  public:
    constexpr once_flag() noexcept
    {
    }
};

/* As std::call_once: a function that throws leaves the flag unrun. */
template <typename Function, typename... Arguments>
void call_once(once_flag &flag, Function &&function, Arguments &&...arguments)
{
    auto call = [&] {
        std::invoke(std::forward<Function>(function), std::forward<Arguments>(arguments)...);
    };

    (void)sync_once(
        flag.native_handle(),
        [](void *bound) {
            (*static_cast<decltype(call) *>(bound))();
            return true;
        },
        &call);
}

} // namespace libsync

#endif
