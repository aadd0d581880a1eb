/*
 * The standard library's synchronization types on libsync, for C++17 and later. None allocates, and
 * each can be constant-initialized. Those with a native_handle() have the size and the contract of
 * that C object.
 *
 *     libsync::mutex mutex;
 *     libsync::scoped_lock guard(mutex);
 *
 * The standard guards work too, but only these are annotated for clang's -Wthread-safety.
 * A timeout of any size or clock is safe: it saturates, and never ends early.
 */
#ifndef SYNC_CXX_HPP
#define SYNC_CXX_HPP

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>
#include <shared_mutex>
#include <type_traits>
#include <utility>
#if __cplusplus > 201703L && __has_include(<stop_token>)
#include <stop_token>
#endif

#ifndef SYNC_ALL_H /* which the single-file sync.h also defines */
#include <sync/all.h>
#endif

namespace libsync
{

using std::adopt_lock;
using std::adopt_lock_t;
using std::cv_status;
using std::defer_lock;
using std::defer_lock_t;
using std::try_lock;
using std::try_to_lock;
using std::try_to_lock_t;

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
 * For a condvar. If the clock was set back, this returns true after one attempt, which is a
 * spurious wake. A second wait could miss a signal.
 */
template <typename Clock, typename Duration, typename Attempt>
bool once_until(const std::chrono::time_point<Clock, Duration> &time, Attempt attempt)
{
    bool waited = false;

    return until(time, [&](sync_deadline_t deadline) {
        return std::exchange(waited, true) || attempt(deadline);
    });
}

/* Each of these three makes a function that calls an attempt with the right deadline. */

inline auto without_deadline()
{
    return [](auto attempt) { return attempt(sync_deadline_never()); };
}

inline auto within(nanoseconds timeout)
{
    return [deadline = deadline_after(timeout)](auto attempt) { return attempt(deadline); };
}

template <typename Time> auto before(const Time &time)
{
    return [&time](auto attempt) { return once_until(time, attempt); };
}

inline std::cv_status status(bool signalled) noexcept
{
    return signalled ? std::cv_status::no_timeout : std::cv_status::timeout;
}

struct no_completion {
    void operator()() const noexcept
    {
    }
};

/* A scoped_lock has a mutex_type only if it holds exactly one lock. */
template <typename... Mutexes> struct scoped_lock_types {
};

template <typename Mutex> struct scoped_lock_types<Mutex> {
    using mutex_type = Mutex;
};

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

    constexpr explicit wrapper(Native initial) noexcept : native(initial)
    {
    }

    ~wrapper() = default;

    mutable Native native{};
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

    /* It checks only with -DSYNC_CHECKED. The analysis needs it in a lambda that the holder runs.
     */
    void assert_held() const noexcept SYNC_ASSERTS_HELD(this)
    {
        sync_microlock_assert_held(&native);
    }
};

/* As std::recursive_timed_mutex. */
class SYNC_CAPABILITY("mutex") recursive_mutex : public impl::wrapper<sync_mutex_t>
{
  public:
    constexpr recursive_mutex() noexcept
    {
    }

    void lock() SYNC_ACQUIRES() SYNC_NO_THREAD_SAFETY_ANALYSIS
    {
        sync_mutex_lock_recursive(&native);
    }

    [[nodiscard]] bool try_lock() noexcept SYNC_TRY_ACQUIRES(true) SYNC_NO_THREAD_SAFETY_ANALYSIS
    {
        return sync_mutex_trylock_recursive(&native);
    }

    [[nodiscard]] bool try_lock_for(impl::nanoseconds timeout) SYNC_TRY_ACQUIRES(true)
        SYNC_NO_THREAD_SAFETY_ANALYSIS
    {
        return sync_mutex_lock_recursive_until(&native, impl::deadline_after(timeout));
    }

    template <typename Clock, typename Duration>
    [[nodiscard]] bool try_lock_until(const std::chrono::time_point<Clock, Duration> &time)
        SYNC_TRY_ACQUIRES(true)
    {
        return impl::until(time, [this](sync_deadline_t deadline) SYNC_NO_THREAD_SAFETY_ANALYSIS {
            return sync_mutex_lock_recursive_until(&native, deadline);
        });
    }

    void unlock() noexcept SYNC_RELEASES() SYNC_NO_THREAD_SAFETY_ANALYSIS
    {
        sync_mutex_unlock(&native);
    }

    void assert_held() const noexcept SYNC_ASSERTS_HELD(this)
    {
        sync_mutex_assert_held(&native);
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

    /* That the caller holds it in some mode. */
    void assert_held() const noexcept SYNC_ASSERTS_HELD_SHARED(this)
    {
        sync_rwlock_assert_held(&native);
    }
};

using timed_mutex = mutex;
using recursive_timed_mutex = recursive_mutex;
using shared_timed_mutex = shared_mutex;

/* As std::lock, with overloads that the analysis follows for up to four locks. */
using std::lock;

template <typename A, typename B>
void lock(A &a, B &b) SYNC_ACQUIRES(a, b) SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    std::lock(a, b);
}

template <typename A, typename B, typename C>
void lock(A &a, B &b, C &c) SYNC_ACQUIRES(a, b, c) SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    std::lock(a, b, c);
}

template <typename A, typename B, typename C, typename D>
void lock(A &a, B &b, C &c, D &d) SYNC_ACQUIRES(a, b, c, d) SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    std::lock(a, b, c, d);
}

/* As std::lock_guard. */
template <typename Mutex>
class SYNC_IMPL_ANALYSIS(scoped_lockable) lock_guard : public std::lock_guard<Mutex>
{
  public:
    [[nodiscard]] explicit lock_guard(Mutex &lock) SYNC_ACQUIRES(lock)
        SYNC_NO_THREAD_SAFETY_ANALYSIS : std::lock_guard<Mutex>(lock)
    {
    }

    [[nodiscard]] lock_guard(Mutex &lock, std::adopt_lock_t tag) SYNC_REQUIRES(lock)
        : std::lock_guard<Mutex>(lock, tag)
    {
    }

    ~lock_guard() SYNC_RELEASES() = default;
};

/*
 * As std::scoped_lock. An attribute cannot name a parameter pack, so the analysis follows up to
 * four locks. `Count` keeps the constructors for those from deducing that there are no Mutexes.
 */
template <typename... Mutexes>
class SYNC_IMPL_ANALYSIS(scoped_lockable) scoped_lock : public impl::scoped_lock_types<Mutexes...>
{
  public:
    template <typename A, size_t Count = sizeof...(Mutexes),
              typename = std::enable_if_t<(Count > 0)>>
    explicit scoped_lock(A &a) SYNC_ACQUIRES(a) SYNC_NO_THREAD_SAFETY_ANALYSIS : guard(a)
    {
    }

    template <typename A, typename B, size_t Count = sizeof...(Mutexes),
              typename = std::enable_if_t<(Count > 0)>>
    explicit scoped_lock(A &a, B &b) SYNC_ACQUIRES(a, b) SYNC_NO_THREAD_SAFETY_ANALYSIS
        : guard(a, b)
    {
    }

    template <typename A, typename B, typename C, size_t Count = sizeof...(Mutexes),
              typename = std::enable_if_t<(Count > 0)>>
    explicit scoped_lock(A &a, B &b, C &c) SYNC_ACQUIRES(a, b, c) SYNC_NO_THREAD_SAFETY_ANALYSIS
        : guard(a, b, c)
    {
    }

    template <typename A, typename B, typename C, typename D, size_t Count = sizeof...(Mutexes),
              typename = std::enable_if_t<(Count > 0)>>
    explicit scoped_lock(A &a, B &b, C &c, D &d) SYNC_ACQUIRES(a, b, c, d)
        SYNC_NO_THREAD_SAFETY_ANALYSIS : guard(a, b, c, d)
    {
    }

    template <size_t Count = sizeof...(Mutexes),
              typename = std::enable_if_t<Count == 0 || (Count > 4)>>
    explicit scoped_lock(Mutexes &...locks) SYNC_NO_THREAD_SAFETY_ANALYSIS : guard(locks...)
    {
    }

    template <typename A, size_t Count = sizeof...(Mutexes),
              typename = std::enable_if_t<(Count > 0)>>
    explicit scoped_lock(std::adopt_lock_t tag, A &a) SYNC_REQUIRES(a) : guard(tag, a)
    {
    }

    template <typename A, typename B, size_t Count = sizeof...(Mutexes),
              typename = std::enable_if_t<(Count > 0)>>
    explicit scoped_lock(std::adopt_lock_t tag, A &a, B &b) SYNC_REQUIRES(a, b) : guard(tag, a, b)
    {
    }

    template <typename A, typename B, typename C, size_t Count = sizeof...(Mutexes),
              typename = std::enable_if_t<(Count > 0)>>
    explicit scoped_lock(std::adopt_lock_t tag, A &a, B &b, C &c) SYNC_REQUIRES(a, b, c)
        : guard(tag, a, b, c)
    {
    }

    template <typename A, typename B, typename C, typename D, size_t Count = sizeof...(Mutexes),
              typename = std::enable_if_t<(Count > 0)>>
    explicit scoped_lock(std::adopt_lock_t tag, A &a, B &b, C &c, D &d) SYNC_REQUIRES(a, b, c, d)
        : guard(tag, a, b, c, d)
    {
    }

    template <size_t Count = sizeof...(Mutexes),
              typename = std::enable_if_t<Count == 0 || (Count > 4)>>
    explicit scoped_lock(std::adopt_lock_t tag, Mutexes &...locks) SYNC_NO_THREAD_SAFETY_ANALYSIS
        : guard(tag, locks...)
    {
    }

    ~scoped_lock() SYNC_RELEASES() = default;

  private:
    std::scoped_lock<Mutexes...> guard;
};

template <typename... Mutexes> scoped_lock(Mutexes &...) -> scoped_lock<Mutexes...>;
template <typename... Mutexes>
scoped_lock(std::adopt_lock_t, Mutexes &...) -> scoped_lock<Mutexes...>;

/*
 * As std::unique_lock, to which it converts. The analysis does not follow a move, or a constructor
 * that may fail: construct with std::defer_lock, and then try.
 */
template <typename Mutex>
class SYNC_IMPL_ANALYSIS(scoped_lockable) unique_lock : public std::unique_lock<Mutex>
{
    using base = std::unique_lock<Mutex>;

  public:
    using base::base;

    unique_lock() noexcept = default;
    unique_lock(unique_lock &&) noexcept = default;
    unique_lock &operator=(unique_lock &&) noexcept = default;
    ~unique_lock() SYNC_RELEASES() = default;

    [[nodiscard]] explicit unique_lock(Mutex &lock) SYNC_ACQUIRES(lock)
        SYNC_NO_THREAD_SAFETY_ANALYSIS : base(lock)
    {
    }

    unique_lock(Mutex &lock, std::defer_lock_t tag) noexcept SYNC_EXCLUDES(lock) : base(lock, tag)
    {
    }

    unique_lock(Mutex &lock, std::adopt_lock_t tag) SYNC_REQUIRES(lock) : base(lock, tag)
    {
    }

    void lock() SYNC_ACQUIRES() SYNC_NO_THREAD_SAFETY_ANALYSIS
    {
        base::lock();
    }

    [[nodiscard]] bool try_lock() SYNC_TRY_ACQUIRES(true) SYNC_NO_THREAD_SAFETY_ANALYSIS
    {
        return base::try_lock();
    }

    template <typename Duration>
    [[nodiscard]] bool try_lock_for(const Duration &timeout) SYNC_TRY_ACQUIRES(true)
        SYNC_NO_THREAD_SAFETY_ANALYSIS
    {
        return base::try_lock_for(timeout);
    }

    template <typename Time>
    [[nodiscard]] bool try_lock_until(const Time &time) SYNC_TRY_ACQUIRES(true)
        SYNC_NO_THREAD_SAFETY_ANALYSIS
    {
        return base::try_lock_until(time);
    }

    void unlock() SYNC_RELEASES() SYNC_NO_THREAD_SAFETY_ANALYSIS
    {
        base::unlock();
    }
};

template <typename Mutex, typename... Rest>
unique_lock(Mutex &, const Rest &...) -> unique_lock<Mutex>;

/* As std::shared_lock, and with the same limits. */
template <typename Mutex>
class SYNC_IMPL_ANALYSIS(scoped_lockable) shared_lock : public std::shared_lock<Mutex>
{
    using base = std::shared_lock<Mutex>;

  public:
    using base::base;

    shared_lock() noexcept = default;
    shared_lock(shared_lock &&) noexcept = default;
    shared_lock &operator=(shared_lock &&) noexcept = default;
    ~shared_lock() SYNC_RELEASES() = default;

    [[nodiscard]] explicit shared_lock(Mutex &lock) SYNC_ACQUIRES_SHARED(lock)
        SYNC_NO_THREAD_SAFETY_ANALYSIS : base(lock)
    {
    }

    shared_lock(Mutex &lock, std::defer_lock_t tag) noexcept SYNC_EXCLUDES(lock) : base(lock, tag)
    {
    }

    shared_lock(Mutex &lock, std::adopt_lock_t tag) SYNC_REQUIRES_SHARED(lock) : base(lock, tag)
    {
    }

    void lock() SYNC_ACQUIRES_SHARED() SYNC_NO_THREAD_SAFETY_ANALYSIS
    {
        base::lock();
    }

    [[nodiscard]] bool try_lock() SYNC_TRY_ACQUIRES_SHARED(true) SYNC_NO_THREAD_SAFETY_ANALYSIS
    {
        return base::try_lock();
    }

    template <typename Duration>
    [[nodiscard]] bool try_lock_for(const Duration &timeout) SYNC_TRY_ACQUIRES_SHARED(true)
        SYNC_NO_THREAD_SAFETY_ANALYSIS
    {
        return base::try_lock_for(timeout);
    }

    template <typename Time>
    [[nodiscard]] bool try_lock_until(const Time &time) SYNC_TRY_ACQUIRES_SHARED(true)
        SYNC_NO_THREAD_SAFETY_ANALYSIS
    {
        return base::try_lock_until(time);
    }

    void unlock() SYNC_RELEASES() SYNC_NO_THREAD_SAFETY_ANALYSIS
    {
        base::unlock();
    }
};

template <typename Mutex, typename... Rest>
shared_lock(Mutex &, const Rest &...) -> shared_lock<Mutex>;

/* As std::condition_variable, for a libsync::mutex. A predicate may be annotated SYNC_REQUIRES. */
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

    template <typename Predicate>
    void wait(held &lock, Predicate is_ready) SYNC_NO_THREAD_SAFETY_ANALYSIS
    {
        while (!is_ready())
            wait(lock);
    }

    std::cv_status wait_for(held &lock, impl::nanoseconds timeout)
    {
        return impl::status(await(lock, impl::deadline_after(timeout)));
    }

    template <typename Predicate>
    bool wait_for(held &lock, impl::nanoseconds timeout, Predicate is_ready)
        SYNC_NO_THREAD_SAFETY_ANALYSIS
    {
        for (const sync_deadline_t deadline = impl::deadline_after(timeout); !is_ready();) {
            if (!await(lock, deadline))
                return is_ready();
        }
        return true;
    }

    template <typename Clock, typename Duration>
    std::cv_status wait_until(held &lock, const std::chrono::time_point<Clock, Duration> &time)
    {
        return impl::status(impl::once_until(
            time, [&](sync_deadline_t deadline) { return await(lock, deadline); }));
    }

    template <typename Clock, typename Duration, typename Predicate>
    bool wait_until(held &lock, const std::chrono::time_point<Clock, Duration> &time,
                    Predicate is_ready) SYNC_NO_THREAD_SAFETY_ANALYSIS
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
};

/*
 * As std::condition_variable_any, in one byte. A waiter does not touch it once it has been chosen,
 * so it may be destroyed as soon as every waiter has been notified.
 */
class condition_variable_any
{
  public:
    constexpr condition_variable_any() noexcept
    {
    }

    condition_variable_any(const condition_variable_any &) = delete;
    condition_variable_any &operator=(const condition_variable_any &) = delete;

    /* A waiter sets the flag before it unlocks, so a caller that has held the lock since sees it.
     */
    void notify_one() noexcept
    {
        if (has_waiters.load(std::memory_order_relaxed))
            (void)sync_parkinglot_unpark_one(key(), note_waiters, this);
    }

    void notify_all() noexcept
    {
        if (has_waiters.load(std::memory_order_relaxed))
            (void)sync_parkinglot_unpark_all(key(), note_waiters, this);
    }

    template <typename Lock> void wait(Lock &lock)
    {
        (void)await(lock, sync_deadline_never(), never_stops{});
    }

    template <typename Lock, typename Predicate> void wait(Lock &lock, Predicate is_ready)
    {
        (void)await_predicate(lock, never_stops{}, is_ready, impl::without_deadline());
    }

    template <typename Lock> std::cv_status wait_for(Lock &lock, impl::nanoseconds timeout)
    {
        return impl::status(await(lock, impl::deadline_after(timeout), never_stops{}));
    }

    template <typename Lock, typename Predicate>
    bool wait_for(Lock &lock, impl::nanoseconds timeout, Predicate is_ready)
    {
        return await_predicate(lock, never_stops{}, is_ready, impl::within(timeout));
    }

    template <typename Lock, typename Clock, typename Duration>
    std::cv_status wait_until(Lock &lock, const std::chrono::time_point<Clock, Duration> &time)
    {
        return impl::status(impl::once_until(
            time, [&](sync_deadline_t deadline) { return await(lock, deadline, never_stops{}); }));
    }

    template <typename Lock, typename Clock, typename Duration, typename Predicate>
    bool wait_until(Lock &lock, const std::chrono::time_point<Clock, Duration> &time,
                    Predicate is_ready)
    {
        return await_predicate(lock, never_stops{}, is_ready, impl::before(time));
    }

#ifdef __cpp_lib_jthread
    template <typename Lock, typename Predicate>
    bool wait(Lock &lock, const std::stop_token &stop, Predicate is_ready)
    {
        return await_stoppable(lock, stop, is_ready, impl::without_deadline());
    }

    template <typename Lock, typename Predicate>
    bool wait_for(Lock &lock, const std::stop_token &stop, impl::nanoseconds timeout,
                  Predicate is_ready)
    {
        return await_stoppable(lock, stop, is_ready, impl::within(timeout));
    }

    template <typename Lock, typename Clock, typename Duration, typename Predicate>
    bool wait_until(Lock &lock, const std::stop_token &stop,
                    const std::chrono::time_point<Clock, Duration> &time, Predicate is_ready)
    {
        return await_stoppable(lock, stop, is_ready, impl::before(time));
    }
#endif

  private:
    struct never_stops {
        static constexpr bool stop_requested() noexcept
        {
            return false;
        }
    };

    sync_park_key_t key() const noexcept
    {
        return sync_park_key(this, SYNC_PARK_KIND_USER_MAX);
    }

    static uintptr_t note_waiters(void *self, sync_unpark_result_t result) noexcept
    {
        static_cast<condition_variable_any *>(self)->has_waiters.store(result.more_waiters,
                                                                       std::memory_order_relaxed);
        return 0;
    }

    /* A waiter's token in the queue is the address of its stop_token, or 0. */
    template <typename Stop> static uintptr_t token_of(const Stop &stop) noexcept
    {
        return std::is_same<Stop, never_stops>::value ? 0 : reinterpret_cast<uintptr_t>(&stop);
    }

    /* Returns false if it timed out. */
    template <typename Lock, typename Stop>
    bool await(Lock &lock, sync_deadline_t deadline, const Stop &stop) noexcept
        SYNC_NO_THREAD_SAFETY_ANALYSIS
    {
        struct context {
            condition_variable_any &self;
            Lock &lock;
            const Stop &stop;
        } wait = {*this, lock, stop};
        const auto validate = [](void *argument) {
            const context &waiter = *static_cast<context *>(argument);

            waiter.self.has_waiters.store(true, std::memory_order_relaxed);
            return !waiter.stop.stop_requested();
        };
        const auto unlock = [](void *argument) SYNC_NO_THREAD_SAFETY_ANALYSIS {
            static_cast<context *>(argument)->lock.unlock();
        };
        const sync_park_options_t options = {validate, unlock, nullptr, &wait, token_of(stop)};
        const sync_park_result_t result = sync_parkinglot_park(key(), &options, deadline, nullptr);

        if (result != SYNC_PARK_INVALID)
            lock.lock();
        return result != SYNC_PARK_TIMED_OUT;
    }

    /* `timed(attempt)` makes one wait, by calling `attempt` with a deadline. */
    template <typename Lock, typename Stop, typename Predicate, typename Timed>
    bool await_predicate(Lock &lock, const Stop &stop, Predicate &is_ready, Timed timed)
        SYNC_NO_THREAD_SAFETY_ANALYSIS
    {
        while (!is_ready()) {
            if (stop.stop_requested())
                return false;
            if (!timed([&](sync_deadline_t deadline) { return await(lock, deadline, stop); }))
                return is_ready();
        }
        return true;
    }

#ifdef __cpp_lib_jthread
    /*
     * The callback does not touch the object or the lock, so a holder may request the stop. It
     * wakes every waiter that has been stopped, so that the callbacks of those need not pass over
     * the rest.
     */
    template <typename Lock, typename Predicate, typename Timed>
    bool await_stoppable(Lock &lock, const std::stop_token &stop, Predicate &is_ready, Timed timed)
    {
        const std::stop_callback wake(stop, [queue = key()] {
            const auto is_stopped = [](void *, uintptr_t token) {
                return token && reinterpret_cast<const std::stop_token *>(token)->stop_requested()
                           ? SYNC_UNPARK_WAKE
                           : SYNC_UNPARK_SKIP;
            };

            (void)sync_parkinglot_unpark_filter(queue, is_stopped, nullptr, nullptr);
        });

        return await_predicate(lock, stop, is_ready, timed);
    }
#endif

    std::atomic<bool> has_waiters{false}; /* it is written only with the queue's bucket locked */
};

/* As std::counting_semaphore. */
template <std::ptrdiff_t LeastMax = SYNC_SEMAPHORE_MAX>
class counting_semaphore : public impl::wrapper<sync_semaphore_t>
{
    static_assert(LeastMax >= 0 && LeastMax <= std::ptrdiff_t{SYNC_SEMAPHORE_MAX});

  public:
    constexpr explicit counting_semaphore(std::ptrdiff_t permits) noexcept
        : wrapper(sync_semaphore_t{static_cast<uint32_t>(permits)})
    {
    }

    static constexpr std::ptrdiff_t max() noexcept
    {
        return LeastMax;
    }

    void release(std::ptrdiff_t count = 1) noexcept
    {
        (void)sync_semaphore_release(&native, static_cast<uint32_t>(count));
    }

    void acquire()
    {
        sync_semaphore_acquire(&native);
    }

    [[nodiscard]] bool try_acquire() noexcept
    {
        return sync_semaphore_tryacquire(&native);
    }

    [[nodiscard]] bool try_acquire_for(impl::nanoseconds timeout)
    {
        return sync_semaphore_acquire_until(&native, impl::deadline_after(timeout));
    }

    template <typename Clock, typename Duration>
    [[nodiscard]] bool try_acquire_until(const std::chrono::time_point<Clock, Duration> &time)
    {
        return impl::until(time, [this](sync_deadline_t deadline) {
            return sync_semaphore_acquire_until(&native, deadline);
        });
    }
};

using binary_semaphore = counting_semaphore<1>;

/* As std::latch. */
class latch : public impl::wrapper<sync_latch_t>
{
  public:
    constexpr explicit latch(std::ptrdiff_t count) noexcept
        : wrapper(sync_latch_t{static_cast<uint32_t>(count)})
    {
    }

    static constexpr std::ptrdiff_t max() noexcept
    {
        return SYNC_LATCH_MAX;
    }

    void count_down(std::ptrdiff_t count = 1) noexcept
    {
        sync_latch_count_down(&native, static_cast<uint32_t>(count));
    }

    [[nodiscard]] bool try_wait() const noexcept
    {
        return sync_latch_trywait(&native);
    }

    void wait() const
    {
        sync_latch_wait(&native);
    }

    void arrive_and_wait(std::ptrdiff_t count = 1)
    {
        count_down(count);
        wait();
    }
};

/*
 * As std::barrier. sync_barrier_t has no completion and cannot be left, so this is built on atomic
 * wait. Like the standard one, it must outlive every call of wait.
 */
template <typename Completion = impl::no_completion> class barrier
{
  public:
    class arrival_token
    {
        friend barrier;

        explicit arrival_token(uint32_t arrived_in) noexcept : phase(arrived_in)
        {
        }

        uint32_t phase;
    };

    constexpr explicit barrier(std::ptrdiff_t count, Completion on_completion = Completion())
        : expected(static_cast<uint32_t>(count)), remaining(static_cast<uint32_t>(count)),
          completion(std::move(on_completion))
    {
    }

    barrier(const barrier &) = delete;
    barrier &operator=(const barrier &) = delete;

    static constexpr std::ptrdiff_t max() noexcept
    {
        return INT32_MAX;
    }

    [[nodiscard]] arrival_token arrive(std::ptrdiff_t count = 1)
    {
        /* The phase cannot end before the caller has arrived. */
        const uint32_t current = phase.load(std::memory_order_relaxed);
        const auto arrivals = static_cast<uint32_t>(count);

        /* Each arrival's release pairs with the acquire of the last. */
        if (remaining.fetch_sub(arrivals, std::memory_order_acq_rel) == arrivals) {
            completion();
            remaining.store(expected.load(std::memory_order_relaxed), std::memory_order_relaxed);
            /* Pairs with the acquire in sync_atomic_wait(). */
            phase.store(current + 1, std::memory_order_release);
            sync_atomic_notify_all(&phase);
        }
        return arrival_token(current);
    }

    void wait(arrival_token &&token) const
    {
        sync_atomic_wait(&phase, token.phase);
    }

    void arrive_and_wait()
    {
        wait(arrive());
    }

    void arrive_and_drop()
    {
        expected.fetch_sub(1, std::memory_order_relaxed);
        (void)arrive();
    }

  private:
    std::atomic<uint32_t> expected, remaining, phase{0};
    Completion completion;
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
        (void)std::invoke(std::forward<Function>(function), std::forward<Arguments>(arguments)...);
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
