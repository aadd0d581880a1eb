/* pthread_cancel: which calls act on it, and what they leave behind. */
#include "tests/pthread/harness/objects.h"

static int cleanups;
static int step;

static void clean_up(void *unused)
{
    (void)unused;
    if (variant_is(ON_COND))
        unlock_held();
    count_up(&cleanups);
}

static int wait_with_cleanup(void)
{
    int error;

    if (variant_is(ON_COND))
        OK(lock());
    pthread_cleanup_push(clean_up, NULL);
    error = block();
    pthread_cleanup_pop(true);
    return error;
}

static void cancel_and_join(struct task *task)
{
    OK(pthread_cancel(task->thread));
    EXPECT(CANCELLED, finish(task));
}

static void a_blocked_wait_is_cancelled(void)
{
    cancel_and_join(start_blocked(wait_with_cleanup));
    EXPECT(1, cleanups);
    check_blocks_until_released();
    OK(pthread_cond_destroy(cond));
    OK(pthread_mutex_destroy(mutex));
}

static void the_cleanup_handler_waits_for_the_mutex(void)
{
    struct task *waiter = start_blocked(wait_with_cleanup);

    OK(lock());
    OK(pthread_cancel(waiter->thread));
    await_blocked(waiter);
    EXPECT(0, count_of(&cleanups));
    OK(unlock());
    EXPECT(CANCELLED, finish(waiter));
    EXPECT(1, cleanups);
}

static int wait_at_depth_two(void)
{
    OK(lock());
    pthread_cleanup_push(clean_up, NULL);
    OK(wait_with_cleanup());
    pthread_cleanup_pop(false);
    return 0;
}

static void recursive_holds_are_restored(void)
{
    cancel_and_join(start_blocked(wait_at_depth_two));
    EXPECT(2, cleanups);
    OK(try_mutex());
}

static int wait_with_cancel_pending(void)
{
    OK(pthread_cancel(pthread_self()));
    return wait_with_cleanup();
}

static void a_pending_cancel_acts_at_the_wait(void)
{
    EXPECT(CANCELLED, in_other_thread(wait_with_cancel_pending));
    EXPECT(1, cleanups);
    check_blocks_until_released();
}

static void a_pending_cancel_leaves_the_permit(void)
{
    release();
    EXPECT(CANCELLED, in_other_thread(wait_with_cancel_pending));
    OK(sem_trywait(semaphore));
}

static int wait_and_note_return(void)
{
    OK(wait_with_cleanup());
    return count_up(&step);
}

/* The first waiter may return as if signalled. If it does not, the signal must reach the second. */
static void race_cancel_with_signal(bool cancels_first)
{
    const int returns_before = count_of(&step);
    struct task *first = start_blocked(wait_and_note_return);
    struct task *second = start_blocked(pass);

    OK(lock());
    if (cancels_first)
        OK(pthread_cancel(first->thread));
    OK(pthread_cond_signal(cond));
    if (!cancels_first)
        OK(pthread_cancel(first->thread));
    OK(unlock());
    (void)finish(first);
    if (count_of(&step) > returns_before)
        release();
    OK(finish(second));
}

static void a_cancelled_waiter_consumes_no_signal(void)
{
    for (int round = 0; round < 10; round++)
        race_cancel_with_signal(round % 2);
}

static int pass_with_cancel_disabled(void)
{
    OK(pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL));
    OK(pass());
    count_up(&step);
    OK(pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL));
    pthread_testcancel();
    return 0;
}

static int pass_and_test_cancel(void)
{
    OK(pass());
    count_up(&step);
    pthread_testcancel();
    return 0;
}

static void check_cancel_waits_for_return(int (*function)(void))
{
    obstruct();

    struct task *waiter = start_blocked(function);
    OK(pthread_cancel(waiter->thread));
    await_blocked(waiter);
    release();
    EXPECT(CANCELLED, finish(waiter));
    EXPECT(1, step);
}

static void a_disabled_cancel_stays_pending(void)
{
    check_cancel_waits_for_return(pass_with_cancel_disabled);
}

static void blocking_is_no_cancellation_point(void)
{
    check_cancel_waits_for_return(pass_and_test_cancel);
}

static int pass_with_cancel_pending(void)
{
    OK(pthread_cancel(pthread_self()));
    return pass_and_test_cancel();
}

static void starting_to_block_is_no_cancellation_point(void)
{
    check_cancel_waits_for_return(pass_with_cancel_pending);
}

static int make_other_calls_with_cancel_pending(void)
{
    OK(pthread_cancel(pthread_self()));
    OK(try_mutex());
    OK(try_read());
    OK(try_write());
    release();
    OK(pthread_cond_broadcast(cond));
    OK(pthread_cond_destroy(cond));
    count_up(&step);
    pthread_testcancel();
    return 0;
}

static void other_calls_are_no_cancellation_points(void)
{
    struct task *waiter = start_blocked(pass);

    EXPECT(CANCELLED, in_other_thread(make_other_calls_with_cancel_pending));
    EXPECT(1, step);
    OK(finish(waiter));
}

static int set_cancel_type(int type)
{
    int old_type;

    /* NOLINTNEXTLINE(cert-pos47-c): asynchronous cancellation is what is being tested */
    OK(pthread_setcanceltype(type, &old_type));
    return old_type;
}

static int wait_asynchronously(void)
{
    (void)set_cancel_type(PTHREAD_CANCEL_ASYNCHRONOUS);
    return wait_with_cleanup();
}

/* glibc leaves an rwlock unusable by this, and counts the thread as having come to a barrier. */
static void an_asynchronous_cancel_ends_any_wait(void)
{
    obstruct();
    cancel_and_join(start_blocked(wait_asynchronously));
    EXPECT(1, cleanups);
    if (variant_is(ON_LOCKS | ON_BARRIER))
        release();
    if (!variant_is(ON_RWLOCK))
        check_blocks_until_released();
}

/* The usual way to stop a worker: cancel it, let go of what it may be waiting for, and join it. */
static void an_asynchronous_cancel_comes_before_a_later_unlock(void)
{
    obstruct();

    struct task *waiter = start_blocked(wait_asynchronously);
    OK(pthread_cancel(waiter->thread));
    release();
    EXPECT(CANCELLED, finish(waiter));
    OK(try_mutex());
}

static int pass_with_each_type(void)
{
    OK(pass());
    EXPECT(PTHREAD_CANCEL_DEFERRED, set_cancel_type(PTHREAD_CANCEL_ASYNCHRONOUS));
    count_up(&step);
    while (count_of(&step) < 2)
        sched_yield();
    count_up(&step);
    OK(pass());
    EXPECT(PTHREAD_CANCEL_ASYNCHRONOUS, set_cancel_type(PTHREAD_CANCEL_DEFERRED));
    return 0;
}

static void a_wait_keeps_the_cancel_type(void)
{
    obstruct();

    struct task *waiter = start_blocked(pass_with_each_type);
    release();
    await_count(&step, 1);
    obstruct();
    count_up(&step);
    await_count(&step, 3);
    await_blocked(waiter);
    release();
    OK(finish(waiter));
}

int main(int argc, char **argv)
{
    const unsigned points = ON_COND | ON_SEMAPHORE | ALL_SHARING;
    const unsigned not_points = ON_LOCKS | ON_BARRIER | ALL_FORMS;

    ADD(a_blocked_wait_is_cancelled, points | ALL_FORMS | NORMAL | ERRORCHECK | ALL_MUTEXES);
    ADD(the_cleanup_handler_waits_for_the_mutex, ON_COND | ALL_SHARING | ALL_TYPES | ALL_MUTEXES);
    ADD(recursive_holds_are_restored, ON_COND | ALL_SHARING | RECURSIVE | ORDINARY);
    ADD(a_pending_cancel_acts_at_the_wait, points | ALL_FORMS | NORMAL | ERRORCHECK);
    /* glibc's sem_clockwait() takes the permit and returns, which POSIX does not allow. */
    ADD(a_pending_cancel_leaves_the_permit, ON_SEMAPHORE | UNTIMED | TIMED);
    ADD(a_cancelled_waiter_consumes_no_signal,
        ON_COND | ALL_SHARING | UNTIMED | TIMED | ORDINARY | ROBUST);
    ADD(a_disabled_cancel_stays_pending, points | ALL_FORMS);
    ADD(blocking_is_no_cancellation_point, not_points | ORDINARY);
    ADD(starting_to_block_is_no_cancellation_point, not_points | ORDINARY);
    ADD(other_calls_are_no_cancellation_points, ON_COND | ALL_SHARING | ORDINARY);
    ADD(an_asynchronous_cancel_ends_any_wait, ON_ANYTHING | UNTIMED | TIMED | ORDINARY);
    ADD(an_asynchronous_cancel_comes_before_a_later_unlock, ON_MUTEX | ORDINARY);
    ADD(a_wait_keeps_the_cancel_type, ON_ANYTHING | UNTIMED | TIMED | ALL_SHARING);
    return run_cases(argc, argv);
}
