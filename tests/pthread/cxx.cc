// The C++ library's locks, which are partly inline and partly in libstdc++, and unwinding.
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <shared_mutex>

extern "C" {
#include "tests/pthread/harness/objects.h"
}

namespace
{

using namespace std::chrono_literals;
using std::chrono::steady_clock;
using std::chrono::system_clock;

template <class Mutex> Mutex the;

template <class Lock> int can_take()
{
    return Lock(the<typename Lock::mutex_type>, std::try_to_lock).owns_lock();
}

template <class Lock> int take()
{
    const Lock held(the<typename Lock::mutex_type>);
    return 0;
}

template <class Lock, class Clock> int time_out()
{
    const auto deadline = Clock::now() + 1ms;

    CHECK(!Lock(the<typename Lock::mutex_type>, deadline).owns_lock());
    CHECK(Clock::now() >= deadline);
    return 0;
}

template <class Mutex> void check_excludes(bool is_recursive)
{
    using Lock = std::unique_lock<Mutex>;
    Lock held(the<Mutex>);

    EXPECT(is_recursive, can_take<Lock>());
    EXPECT(false, in_other_thread(can_take<Lock>));

    task *waiter = start_blocked(take<Lock>);
    held.unlock();
    OK(finish(waiter));
}

void mutexes_exclude()
{
    check_excludes<std::mutex>(false);
    check_excludes<std::timed_mutex>(false);
    check_excludes<std::recursive_mutex>(true);
    check_excludes<std::recursive_timed_mutex>(true);
    check_excludes<std::shared_mutex>(false);
    check_excludes<std::shared_timed_mutex>(false);
}

template <class Lock> void check_times_out()
{
    const std::lock_guard held(the<typename Lock::mutex_type>);

    OK(in_other_thread(time_out<Lock, steady_clock>));
    OK(in_other_thread(time_out<Lock, system_clock>));
}

void timed_locks_time_out_on_both_clocks()
{
    check_times_out<std::unique_lock<std::timed_mutex>>();
    check_times_out<std::unique_lock<std::recursive_timed_mutex>>();
    check_times_out<std::unique_lock<std::shared_timed_mutex>>();
    check_times_out<std::shared_lock<std::shared_timed_mutex>>();
}

void readers_share_and_pass_a_waiting_writer()
{
    using Reader = std::shared_lock<std::shared_mutex>;
    Reader held(the<std::shared_mutex>);
    task *writer = start_blocked(take<std::unique_lock<std::shared_mutex>>);

    OK(take<Reader>());
    OK(in_other_thread(take<Reader>));
    held.unlock();
    OK(finish(writer));
}

void a_writer_that_locks_again_gets_an_exception()
{
    using Writer = std::unique_lock<std::shared_mutex>;
    const Writer held(the<std::shared_mutex>);
    int error = 0;

    try {
        take<Writer>();
    } catch (const std::system_error &exception) {
        error = exception.code().value();
    }
    EXPECT(EDEADLK, error);
}

bool is_ready;

template <class Condvar, class Mutex> int await_ready()
{
    std::unique_lock held(the<Mutex>);

    the<Condvar>.wait(held, [] { return is_ready; });
    return 0;
}

template <class Condvar, class Mutex> void check_condvar()
{
    const auto never = [] { return false; };
    task *waiters[] = {start_blocked(await_ready<Condvar, Mutex>),
                       start_blocked(await_ready<Condvar, Mutex>)};
    std::unique_lock held(the<Mutex>);

    CHECK(!the<Condvar>.wait_until(held, steady_clock::now() + 1ms, never));
    CHECK(!the<Condvar>.wait_until(held, system_clock::now() + 1ms, never));
    is_ready = true;
    the<Condvar>.notify_all();
    held.unlock();
    for (task *waiter : waiters)
        OK(finish(waiter));
    is_ready = false;
}

void condition_variables_wake_and_time_out()
{
    check_condvar<std::condition_variable, std::mutex>();
    check_condvar<std::condition_variable_any, std::recursive_mutex>();
    check_condvar<std::condition_variable_any, std::shared_mutex>();
}

// libstdc++ unlocks and broadcasts from a destructor of the thread's.
void a_thread_notifies_as_it_exits()
{
    task *waiter = start_blocked(await_ready<std::condition_variable, std::mutex>);

    OK(in_other_thread([] {
        std::unique_lock held(the<std::mutex>);
        is_ready = true;
        std::notify_all_at_thread_exit(the<std::condition_variable>, std::move(held));
        return 0;
    }));
    OK(finish(waiter));
}

int destructors;

struct unlock_on_unwind {
    ~unlock_on_unwind()
    {
        if (variant_is(ON_COND))
            unlock_held();
        destructors++;
    }
};

int wait_in_scope()
{
    if (variant_is(ON_COND))
        OK(lock());

    const unlock_on_unwind guard;
    return block();
}

void cancellation_runs_destructors_with_the_mutex_held()
{
    task *waiter = start_blocked(wait_in_scope);

    OK(pthread_cancel(waiter->thread));
    EXPECT(CANCELLED, finish(waiter));
    EXPECT(1, destructors);
    check_blocks_until_released();
}

void cancellation_unwinds_through_a_condition_variable()
{
    task *waiter = start_blocked(await_ready<std::condition_variable, std::mutex>);

    OK(pthread_cancel(waiter->thread));
    EXPECT(CANCELLED, finish(waiter));
    CHECK(can_take<std::unique_lock<std::mutex>>());
}

} // namespace

int main(int argc, char **argv)
{
    ADD(mutexes_exclude, 0);
    ADD(timed_locks_time_out_on_both_clocks, 0);
    ADD(readers_share_and_pass_a_waiting_writer, 0);
    ADD(a_writer_that_locks_again_gets_an_exception, 0);
    ADD(condition_variables_wake_and_time_out, 0);
    ADD(a_thread_notifies_as_it_exits, 0);
    ADD(cancellation_runs_destructors_with_the_mutex_held,
        ON_COND | ON_SEMAPHORE | ALL_FORMS | ALL_SHARING | NORMAL | ERRORCHECK);
    ADD(cancellation_unwinds_through_a_condition_variable, 0);
    return run_cases(argc, argv);
}
