#include <errno.h>
#include <sched.h>

#include "tests/runtime/mutator.h"

static sync_safepoint_thread_t me;

TEST(suspensions_nest_and_order_memory)
{
    struct mutator worker = MUTATOR(keep_polling);

    assert_int_equal(sync_safepoint_suspend(&worker.self, NEVER), SYNC_SAFEPOINT_NOT_ATTACHED);
    launch(&worker);
    assert_int_equal(sync_safepoint_resume(&worker.self), SYNC_SAFEPOINT_NOT_SUSPENDED);
    errno = EDOM;
    assert_ok(sync_safepoint_suspend(&worker.self, NEVER));
    assert_ok(sync_safepoint_suspend(&worker.self, sync_deadline_at(0)));
    worker.work = 0;
    assert_ok(sync_safepoint_resume(&worker.self));
    assert_int_equal(errno, EDOM);
    await_held(&worker);
    interrupt(&worker.task);
    assert_int_equal(worker.work, 0);
    assert_ok(sync_safepoint_resume(&worker.self));
    assert_int_equal(sync_safepoint_resume(&worker.self), SYNC_SAFEPOINT_NOT_SUSPENDED);
    (void)dismiss(&worker);
    assert_int_equal(sync_safepoint_suspend(&worker.self, NEVER), SYNC_SAFEPOINT_NOT_ATTACHED);
}

TEST(a_region_counts_as_stopped_and_cannot_be_left)
{
    struct mutator worker = MUTATOR(stay_in_region);

    launch(&worker);
    await_stopped(&worker.task);
    assert_ok(sync_safepoint_suspend(&worker.self, sync_deadline_at(0)));
    resume(&worker.task);
    await_held(&worker);
    worker.work = 41;
    assert_ok(sync_safepoint_resume(&worker.self));
    assert_int_equal(dismiss(&worker), 42);
}

static void note_late(void *list, sync_safepoint_thread_t *thread)
{
    sync_safepoint_thread_t **end = list;

    while (*end)
        end++;
    *end = thread;
}

static void note_runner(void *runner, sync_safepoint_thread_t *thread)
{
    CHECK(thread && !*(pthread_t *)runner);
    errno = EBADF;
    *(pthread_t *)runner = pthread_self();
}

TEST(a_timeout_undoes_the_request_and_names_who_was_late)
{
    struct mutator deaf[] = {MUTATOR(stop_then_poll), MUTATOR(stop_then_poll)};
    struct mutator blocked = MUTATOR(stay_in_region);
    struct mutator *const all[] = {&deaf[0], &blocked, &deaf[1]};
    sync_safepoint_thread_t *late[4] = {0};
    pthread_t runner = 0;

    for (size_t i = 0; i < COUNT_OF(all); i++) {
        launch(all[i]);
        await_stopped(&all[i]->task);
    }

    const sync_deadline_t deadline = SOON;
    assert_int_equal(sync_safepoint_stop_all(&group, note_late, late, deadline),
                     SYNC_SAFEPOINT_TIMED_OUT);
    assert_true(now_ns() >= deadline.nanoseconds);
    assert_true(late[0] == &deaf[1].self && late[1] == &deaf[0].self && !late[2]);
    assert_int_equal(sync_safepoint_restart_all(&group), SYNC_SAFEPOINT_NOT_SUSPENDED);
    assert_int_equal(sync_safepoint_suspend(&deaf[0].self, SOON), SYNC_SAFEPOINT_TIMED_OUT);
    assert_int_equal(sync_safepoint_run(&deaf[1].self, note_runner, &runner, SOON),
                     SYNC_SAFEPOINT_TIMED_OUT);
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        resume(&all[i]->task);
        (void)dismiss(all[i]);
    }
    assert_false(runner);
}

static void stop_and_restart(struct task *task)
{
    if (sync_safepoint_stop_all(&group, NULL, NULL, task->deadline) == SYNC_SAFEPOINT_OK)
        task->result = sync_safepoint_restart_all(&group) == SYNC_SAFEPOINT_OK;
    CHECK(sync_safepoint_restart_all(&group) == SYNC_SAFEPOINT_NOT_SUSPENDED);
}

TEST(stops_nest_for_one_thread_and_take_turns_between_threads)
{
    struct mutator workers[] = {MUTATOR(keep_polling), MUTATOR(keep_polling)};
    struct task patient = {stop_and_restart};
    struct task hasty = {stop_and_restart, .deadline = SOON};
    size_t listed = 0;

    assert_true(sync_safepoint_attach(&group, &me));
    launch(&workers[0]);
    launch(&workers[1]);
    assert_ok(sync_safepoint_stop_all(&group, NULL, NULL, NEVER));
    assert_ok(sync_safepoint_stop_all(&group, NULL, NULL, sync_deadline_at(0)));
    for (sync_safepoint_thread_t *thread = NULL; (thread = sync_safepoint_next(&group, thread));)
        listed++;
    assert_int_equal(listed, 3);
    workers[0].work = workers[1].work = 0;
    assert_false(sync_safepoint_poll(&me));
    sync_safepoint_detach(&me);
    start_asleep(&patient);
    assert_ok(sync_safepoint_restart_all(&group));
    start(&hasty);
    assert_false(finish(&hasty));
    assert_true(!workers[0].work && !workers[1].work && !patient.done);
    assert_ok(sync_safepoint_restart_all(&group));
    assert_true(finish(&patient));
    (void)dismiss(&workers[0]);
    (void)dismiss(&workers[1]);
}

static void end_in_region(struct task *task)
{
    sync_safepoint_enter_blocking(&mutator_of(task)->self);
    stop_here();
    pthread_exit(NULL);
}

static void just_stop(struct task *task)
{
    (void)task;
    stop_here();
}

TEST(threads_attach_and_end_during_a_stop)
{
    struct mutator exits = MUTATOR(end_in_region);
    struct mutator detaches = MUTATOR(just_stop);
    struct mutator arrives = MUTATOR(keep_polling);
    struct task stopper = {stop_and_restart};

    launch(&exits);
    launch(&detaches);
    await_stopped(&exits.task);
    await_stopped(&detaches.task);
    start_asleep(&stopper);
    start_asleep(&arrives.task);
    resume(&exits.task);
    await_held(&exits);
    assert_false(arrives.is_attached);
    resume(&detaches.task);
    assert_true(finish(&stopper));
    (void)dismiss(&exits);
    (void)dismiss(&detaches);
    (void)dismiss(&arrives);
    assert_null(sync_safepoint_next(&group, NULL));
}

static void suspend_the_other(struct task *task)
{
    static uint64_t turns;

    stop_here();
    CHECK(sync_safepoint_suspend(task->object, NEVER) == SYNC_SAFEPOINT_OK);
    task->result = ++turns;
    CHECK(sync_safepoint_resume(task->object) == SYNC_SAFEPOINT_OK);
    sync_safepoint_enter_blocking(&mutator_of(task)->self);
    stop_here();
    sync_safepoint_leave_blocking(&mutator_of(task)->self);
}

TEST(two_that_suspend_each_other_take_turns)
{
    struct mutator first = MUTATOR(suspend_the_other);
    struct mutator second = MUTATOR(suspend_the_other, &first.self);

    first.task.object = &second.self;
    launch(&first);
    launch(&second);
    await_stopped(&first.task);
    await_stopped(&second.task);
    resume(&first.task);
    await_asleep(&first.task);
    resume(&second.task);
    await_stopped(&first.task);
    await_stopped(&second.task);
    resume(&first.task);
    resume(&second.task);
    assert_int_equal(dismiss(&first), 1);
    assert_int_equal(dismiss(&second), 2);
}

static void hit_breakpoint(struct task *task)
{
    task->result = sync_safepoint_suspend(&mutator_of(task)->self, SOON) == SYNC_SAFEPOINT_OK;
}

TEST(a_thread_suspends_itself_until_another_resumes_it)
{
    struct mutator worker = MUTATOR(hit_breakpoint);

    launch(&worker);
    await_held(&worker);
    assert_ok(sync_safepoint_resume(&worker.self));
    assert_true(dismiss(&worker));
}

static void run_for_object(struct task *task)
{
    pthread_t runner = 0;

    CHECK(sync_safepoint_run(task->object, note_runner, &runner, NEVER) == SYNC_SAFEPOINT_OK);
    task->result = (uintptr_t)runner;
}

TEST(a_function_runs_once_at_a_poll_or_on_the_threads_behalf)
{
    struct mutator polls = MUTATOR(stop_then_poll);
    struct mutator blocks = MUTATOR(stay_in_region);
    struct task callers[] = {{run_for_object, &polls.self}, {run_for_object, &polls.self}};
    pthread_t runner = 0;

    launch(&polls);
    launch(&blocks);
    await_stopped(&polls.task);
    await_stopped(&blocks.task);
    start_asleep(&callers[0]);
    start_asleep(&callers[1]);
    resume(&polls.task);
    assert_int_equal(finish(&callers[0]), polls.task.thread);
    assert_int_equal(finish(&callers[1]), polls.task.thread);
    errno = EDOM;
    assert_ok(sync_safepoint_run(&blocks.self, note_runner, &runner, sync_deadline_at(0)));
    assert_int_equal(errno, EDOM);
    assert_int_equal(runner, pthread_self());
    resume(&blocks.task);
    (void)dismiss(&polls);
    (void)dismiss(&blocks);
    assert_int_equal(sync_safepoint_run(&polls.self, note_runner, &runner, NEVER),
                     SYNC_SAFEPOINT_NOT_ATTACHED);
}

static void dwell(void *finished, sync_safepoint_thread_t *thread)
{
    (void)thread;
    stop_here();
    *(uint64_t *)finished = true;
}

static void run_slowly_for_object(struct task *task)
{
    CHECK(sync_safepoint_run(task->object, dwell, &task->result, task->deadline) ==
          SYNC_SAFEPOINT_OK);
}

TEST(functions_for_one_thread_exclude_each_other_and_hold_it)
{
    struct mutator worker = MUTATOR(stay_in_region);
    struct task slow = {run_slowly_for_object, &worker.self};
    struct task stopper = {stop_and_restart};
    pthread_t runner = 0;

    launch(&worker);
    await_stopped(&worker.task);
    start(&slow);
    await_stopped(&slow);
    assert_int_equal(sync_safepoint_run(&worker.self, note_runner, &runner, SOON),
                     SYNC_SAFEPOINT_TIMED_OUT);
    assert_int_equal(sync_safepoint_suspend(&worker.self, SOON), SYNC_SAFEPOINT_TIMED_OUT);
    assert_int_equal(sync_safepoint_stop_all(&group, NULL, NULL, SOON), SYNC_SAFEPOINT_TIMED_OUT);
    start_asleep(&stopper);
    resume(&worker.task);
    await_held(&worker);
    resume(&slow);
    assert_true(finish(&stopper));
    assert_true(finish(&slow));
    (void)dismiss(&worker);
}

TEST(only_the_stopper_runs_functions_during_a_stop)
{
    struct mutator worker = MUTATOR(stay_in_region);
    struct task caller = {run_for_object, &worker.self};
    pthread_t runner = 0;

    launch(&worker);
    assert_ok(sync_safepoint_stop_all(&group, NULL, NULL, NEVER));
    start_asleep(&caller);
    assert_ok(sync_safepoint_run(&worker.self, note_runner, &runner, NEVER));
    assert_false(caller.done);
    assert_ok(sync_safepoint_restart_all(&group));
    assert_true(finish(&caller));
    await_stopped(&worker.task);
    resume(&worker.task);
    (void)dismiss(&worker);
}

static void stop_then_block(struct task *task)
{
    stop_here();
    sync_safepoint_enter_blocking(&mutator_of(task)->self);
    sync_safepoint_leave_blocking(&mutator_of(task)->self);
}

TEST(a_suspended_caller_does_not_keep_its_target)
{
    struct mutator target = MUTATOR(stop_then_block);
    struct mutator caller = MUTATOR(run_for_object, &target.self);

    launch(&target);
    await_stopped(&target.task);
    launch(&caller);
    await_asleep(&caller.task);
    assert_ok(sync_safepoint_suspend(&caller.self, NEVER));
    resume(&target.task);
    (void)dismiss(&target);
    assert_ok(sync_safepoint_resume(&caller.self));
    assert_int_equal(dismiss(&caller), target.task.thread);
}

TEST(a_stopper_is_not_suspended_before_its_restart)
{
    struct mutator deaf = MUTATOR(stop_then_poll);
    struct mutator stopper = MUTATOR(stop_and_restart);

    launch(&deaf);
    await_stopped(&deaf.task);
    launch(&stopper);
    await_asleep(&stopper.task);
    assert_int_equal(sync_safepoint_suspend(&stopper.self, SOON), SYNC_SAFEPOINT_TIMED_OUT);
    resume(&deaf.task);
    assert_true(dismiss(&stopper));
    (void)dismiss(&deaf);
}

static void wait_during_stop(struct task *task)
{
    uint8_t byte = 0;

    CHECK(sync_safepoint_stop_all(&group, NULL, NULL, NEVER) == SYNC_SAFEPOINT_OK);
    stop_here();
    CHECK(!sync_atomic_wait_until_u8(&byte, 0, SOON));
    CHECK(!sync_safepoint_poll(&mutator_of(task)->self));
    stop_here();
    CHECK(sync_safepoint_restart_all(&group) == SYNC_SAFEPOINT_OK);
    keep_polling(task);
}

TEST(nor_does_it_run_another_threads_function)
{
    struct mutator stopper = MUTATOR(wait_during_stop);
    struct task caller = {run_for_object, &stopper.self};

    launch(&stopper);
    await_stopped(&stopper.task);
    start_asleep(&caller);
    resume(&stopper.task);
    await_stopped(&stopper.task);
    await_asleep(&caller);
    resume(&stopper.task);
    assert_true(finish(&caller));
    (void)dismiss(&stopper);
}

static void fail_to_suspend_object(struct task *task)
{
    task->result = sync_safepoint_suspend(task->object, NEVER);
}

TEST(a_stopper_that_detaches_is_waited_for_no_longer)
{
    struct task suspender = {fail_to_suspend_object, &me};

    assert_true(sync_safepoint_attach(&group, &me));
    assert_ok(sync_safepoint_stop_all(&group, NULL, NULL, NEVER));
    start_asleep(&suspender);
    sync_safepoint_detach(&me);
    assert_int_equal(finish(&suspender), SYNC_SAFEPOINT_NOT_ATTACHED);
    assert_ok(sync_safepoint_restart_all(&group));
}

static void *save_state(void *unused, sync_park_key_t key)
{
    (void)unused, (void)key;
    if (this_task && this_task->argument) {
        this_task->argument = false;
        stop_here();
    }
    return NULL;
}

static void suspend_object(struct task *task)
{
    CHECK(sync_safepoint_suspend(task->object, NEVER) == SYNC_SAFEPOINT_OK);
}

TEST(a_poll_runs_its_park_hooks_before_it_counts_as_stopped)
{
    static const sync_park_hooks_t hooks = {save_state};
    struct mutator worker = MUTATOR(stop_then_poll, NULL, true);
    struct task suspender = {suspend_object, &worker.self};

    launch(&worker);
    await_stopped(&worker.task);
    assert_true(sync_park_hooks_add(&hooks));
    start_asleep(&suspender);
    resume(&worker.task);
    await_stopped(&worker.task);
    assert_int_equal(sync_safepoint_suspend(&worker.self, SOON), SYNC_SAFEPOINT_TIMED_OUT);
    resume(&worker.task);
    (void)finish(&suspender);
    assert_ok(sync_safepoint_resume(&worker.self));
    (void)dismiss(&worker);
    assert_true(sync_park_hooks_remove(&hooks));
}

static void poll_in_observer(void *object, const sync_observer_event_t *event)
{
    if (event->type == SYNC_OBSERVED_WAIT_BEGAN && event->key.address == object) {
        sync_safepoint_thread_t *self = &mutator_of(this_task)->self;

        sync_safepoint_enter_blocking(self);
        stop_here();
        sync_safepoint_leave_blocking(self);
        CHECK(!sync_safepoint_poll(self));
    }
}

TEST(an_observer_has_no_safepoints)
{
    sync_semaphore_t semaphore = {0};
    const sync_observer_t observer = {poll_in_observer, &semaphore};
    struct mutator worker = MUTATOR(take_permit, &semaphore);
    struct task suspender = {suspend_object, &worker.self};

    assert_true(sync_observer_add(&observer));
    launch(&worker);
    await_stopped(&worker.task);
    start_asleep(&suspender);
    resume(&worker.task);
    (void)finish(&suspender);
    assert_ok(sync_safepoint_resume(&worker.self));
    assert_true(sync_semaphore_release(&semaphore, 1));
    assert_true(dismiss(&worker));
    assert_true(sync_observer_remove(&observer));
}

static void leave_region(void *unused, sync_safepoint_thread_t *thread)
{
    (void)unused;
    sync_safepoint_leave_blocking(thread);
}

TEST(regions_mean_nothing_in_a_function)
{
    assert_true(sync_safepoint_attach(&group, &me));
    assert_ok(sync_safepoint_run(&me, leave_region, NULL, NEVER));
    assert_int_equal(me.impl_depth, 0);
    sync_safepoint_detach(&me);
}

TEST(a_function_that_has_begun_outlasts_the_deadline)
{
    struct mutator worker = MUTATOR(keep_polling);

    use_fake_clock();
    struct task caller = {run_slowly_for_object, &worker.self,
                          .deadline = sync_deadline_after(1000 * SECOND)};
    launch(&worker);
    start(&caller);
    await_stopped(&worker.task);
    advance_clock(2000 * SECOND);
    interrupt(&caller);
    await_asleep(&caller);
    resume(&worker.task);
    assert_true(finish(&caller));
    (void)dismiss(&worker);
}

/* Suspends a task that sleeps in its body, lets it have what it waits for, and sees it wait on. */
static void release_to_suspended(struct mutator *waiter, void (*release)(void *object))
{
    launch(waiter);
    await_asleep(&waiter->task);
    assert_ok(sync_safepoint_suspend(&waiter->self, sync_deadline_at(0)));
    release(waiter->task.object);
    await_held(waiter);
}

static void assert_goes_on(struct mutator *waiter)
{
    assert_ok(sync_safepoint_resume(&waiter->self));
    assert_true(dismiss(waiter));
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void hand_over(void *lock)
{
    sync_microlock_unlock_fair(lock);
}

TEST(a_suspended_waiter_never_keeps_a_lock)
{
    sync_microlock_t lock = {0};
    struct mutator waiter = MUTATOR(pass_lock, &lock);

    sync_microlock_lock(&lock);
    release_to_suspended(&waiter, hand_over);
    /* A park hook would keep it on a lease from the second time on. */
    for (int again = 0; again < 3; again++) {
        assert_true(sync_microlock_trylock(&lock));
        assert_ok(sync_safepoint_resume(&waiter.self));
        while (!queued_on(&lock, SYNC_PARK_KIND_MICROLOCK))
            sched_yield();
        assert_ok(sync_safepoint_suspend(&waiter.self, NEVER));
        hand_over(&lock);
        await_held(&waiter);
    }
    assert_false(sync_microlock_is_locked(&lock));
    assert_goes_on(&waiter);
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void stop_writing(void *lock)
{
    sync_rwlock_write_unlock(lock);
}

static void post(void *semaphore)
{
    assert_true(sync_semaphore_release(semaphore, 1));
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void broadcast_under_lock(void *object)
{
    struct monitor *monitor = object;

    sync_microlock_lock(&monitor->lock);
    sync_condvar_broadcast(&monitor->changed);
    sync_microlock_unlock_fair(&monitor->lock);
}

TEST(nor_an_rwlock_a_permit_or_a_condvars_lock)
{
    sync_semaphore_t semaphore = {0};
    struct monitor monitor = {0};
    struct mutator taker = MUTATOR(take_permit, &semaphore);
    struct mutator listener = MUTATOR(wait_in_monitor, &monitor);

    for (enum mode mode = READ; mode < MODE_COUNT; mode++) {
        sync_rwlock_t lock = {0};
        struct mutator waiter = MUTATOR(pass_rwlock, &lock, mode);

        sync_rwlock_write_lock(&lock);
        release_to_suspended(&waiter, stop_writing);
        assert_true(sync_rwlock_write_trylock(&lock));
        stop_writing(&lock);
        assert_goes_on(&waiter);
    }
    release_to_suspended(&taker, post);
    assert_true(sync_semaphore_tryacquire(&semaphore));
    post(&semaphore);
    assert_goes_on(&taker);
    release_to_suspended(&listener, broadcast_under_lock);
    assert_false(sync_microlock_is_locked(&monitor.lock));
    assert_goes_on(&listener);
}

TEST(a_suspended_writer_does_not_shut_readers_out)
{
    sync_rwlock_t lock = {0};
    struct task reader = {hold_rwlock, &lock, READ};
    struct mutator writer = MUTATOR(pass_rwlock, &lock, WRITE);

    start(&reader);
    await_stopped(&reader);
    launch(&writer);
    for (int stops_all = 0; stops_all < 2; stops_all++) {
        while (!queued_on(&lock, SYNC_PARK_KIND_RWLOCK_DRAIN))
            sched_yield();
        assert_false(sync_rwlock_read_trylock(&lock));
        assert_ok(stops_all ? sync_safepoint_stop_all(&group, NULL, NULL, NEVER)
                            : sync_safepoint_suspend(&writer.self, NEVER));
        sync_rwlock_upgradable_lock(&lock);
        sync_rwlock_upgradable_unlock(&lock);
        await_held(&writer);
        assert_ok(stops_all ? sync_safepoint_restart_all(&group)
                            : sync_safepoint_resume(&writer.self));
    }
    resume(&reader);
    assert_true(finish(&reader) && dismiss(&writer));
}

TEST(a_signal_for_a_suspended_waiter_also_reaches_the_next)
{
    struct monitor monitor = {0};
    struct mutator first = MUTATOR(wait_in_monitor, &monitor);
    struct task second = {wait_in_monitor, &monitor};

    launch(&first);
    await_asleep(&first.task);
    start_asleep(&second);
    assert_ok(sync_safepoint_suspend(&first.self, NEVER));
    sync_condvar_signal(&monitor.changed);
    assert_true(finish(&second));
    assert_goes_on(&first);
}

TEST(a_deadline_does_not_let_a_suspended_waiter_out)
{
    uint8_t byte = 0;

    use_fake_clock();
    struct mutator waiter =
        MUTATOR(wait_for_byte, &byte, .deadline = sync_deadline_after(1000 * SECOND));
    launch(&waiter);
    await_asleep(&waiter.task);
    assert_ok(sync_safepoint_suspend(&waiter.self, NEVER));
    advance_clock(2000 * SECOND);
    interrupt(&waiter.task);
    await_held(&waiter);
    assert_ok(sync_safepoint_resume(&waiter.self));
    assert_false(dismiss(&waiter));
}

static void go_on_alone(void)
{
    sync_safepoint_after_fork(&group);
    CHECK(sync_safepoint_next(&group, NULL) == &me && !sync_safepoint_next(&group, &me));
    CHECK(sync_safepoint_restart_all(&group) == SYNC_SAFEPOINT_OK);
    CHECK(sync_safepoint_stop_all(&group, NULL, NULL, NEVER) == SYNC_SAFEPOINT_OK);
    sync_safepoint_detach(&me);
}

TEST(a_child_of_fork_has_only_its_own_thread)
{
    struct mutator worker = MUTATOR(keep_polling);

    needs_posix();
    assert_true(sync_safepoint_attach(&group, &me));
    launch(&worker);
    assert_ok(sync_safepoint_stop_all(&group, NULL, NULL, NEVER));
    assert_passes_in_child(go_on_alone);
    assert_ok(sync_safepoint_restart_all(&group));
    sync_safepoint_detach(&me);
    (void)dismiss(&worker);
}

static void attach_twice(void)
{
    CHECK(sync_safepoint_attach(&group, &me) && sync_safepoint_attach(&group, &me));
}

static void detach_unattached(void)
{
    sync_safepoint_detach(&me);
}

static void leave_no_region(void)
{
    CHECK(sync_safepoint_attach(&group, &me));
    sync_safepoint_leave_blocking(&me);
}

static void detach_in_function(void *unused, sync_safepoint_thread_t *thread)
{
    (void)unused;
    sync_safepoint_detach(thread);
}

static void wait_in_function(void)
{
    CHECK(sync_safepoint_attach(&group, &me));
    CHECK(sync_safepoint_run(&me, detach_in_function, NULL, NEVER) == SYNC_SAFEPOINT_OK);
}

static void detach_in_observer(void *unused, const sync_observer_event_t *event)
{
    (void)unused, (void)event;
    sync_safepoint_detach(&me);
}

static void wait_in_observer(void)
{
    static const sync_observer_t observer = {detach_in_observer};
    uint8_t byte = 0;

    CHECK(sync_safepoint_attach(&group, &me) && sync_observer_add(&observer));
    CHECK(sync_atomic_wait_until_u8(&byte, 0, NEVER));
}

static void *stop_and_end(void *unused)
{
    CHECK(sync_safepoint_attach(&group, &me));
    CHECK(sync_safepoint_stop_all(&group, NULL, NULL, NEVER) == SYNC_SAFEPOINT_OK);
    return unused;
}

static void end_with_no_restart(void)
{
    (void)join_thread(start_thread(stop_and_end, NULL));
}

TEST(misuse_aborts)
{
    assert_aborts(wait_in_function,
                  "libsync: sync_safepoint_run(%p): its function waits for a safepoint\n", &me);
    assert_aborts(wait_in_observer, "libsync: on_event(%p): an observer waits for a safepoint\n",
                  &me);
    assert_aborts(end_with_no_restart,
                  "libsync: sync_safepoint_stop_all(%p): the thread ended with no restart\n", &me);
    assert_aborts(
        attach_twice,
        "libsync: sync_safepoint_attach(%p): this thread or that record is attached already\n",
        &me);
    assert_aborts(
        detach_unattached,
        "libsync: sync_safepoint_detach(%p): this thread is not attached with that record\n", &me);
    assert_aborts(
        leave_no_region,
        "libsync: sync_safepoint_leave_blocking(%p): this thread is in no blocking region\n", &me);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(suspensions_nest_and_order_memory),
        CASE(a_region_counts_as_stopped_and_cannot_be_left),
        CASE(a_timeout_undoes_the_request_and_names_who_was_late),
        CASE(stops_nest_for_one_thread_and_take_turns_between_threads),
        CASE(threads_attach_and_end_during_a_stop),
        CASE(two_that_suspend_each_other_take_turns),
        CASE(a_thread_suspends_itself_until_another_resumes_it),
        CASE(a_function_runs_once_at_a_poll_or_on_the_threads_behalf),
        CASE(functions_for_one_thread_exclude_each_other_and_hold_it),
        CASE(only_the_stopper_runs_functions_during_a_stop),
        CASE(a_suspended_caller_does_not_keep_its_target),
        CASE(a_stopper_is_not_suspended_before_its_restart),
        CASE(nor_does_it_run_another_threads_function),
        CASE(a_stopper_that_detaches_is_waited_for_no_longer),
        CASE(a_poll_runs_its_park_hooks_before_it_counts_as_stopped),
        CASE(an_observer_has_no_safepoints),
        CASE(regions_mean_nothing_in_a_function),
        CASE(a_function_that_has_begun_outlasts_the_deadline),
        CASE(a_suspended_waiter_never_keeps_a_lock),
        CASE(nor_an_rwlock_a_permit_or_a_condvars_lock),
        CASE(a_suspended_writer_does_not_shut_readers_out),
        CASE(a_signal_for_a_suspended_waiter_also_reaches_the_next),
        CASE(a_deadline_does_not_let_a_suspended_waiter_out),
        CASE(a_child_of_fork_has_only_its_own_thread),
        CASE(misuse_aborts),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
