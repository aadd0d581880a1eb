#include <errno.h>
#include <sched.h>
#include <string.h>

#include "tests/harness/primitives.h"

/* Only this task's hooks count and act. */
static struct task *subject;
static atomic_int befores, afters;
static const volatile void *awaited;
static void (*in_before)(void), (*in_after)(void);

static void *before_sleep(void *context, sync_park_key_t key)
{
    if (!this_task || this_task != subject)
        return NULL;
    CHECK(befores++ == afters);
    awaited = key.address;
    if (in_before)
        in_before();
    return context;
}

static void after_wake(void *context, void *saved)
{
    if (!saved)
        return;
    CHECK(saved == context && ++afters == befores);
    if (in_after)
        in_after();
}

static const sync_park_hooks_t hooks = {before_sleep, after_wake, &subject};

static void hook(struct task *task, void (*before)(void), void (*after)(void))
{
    subject = task;
    befores = afters = 0;
    in_before = before;
    in_after = after;
    (void)sync_park_hooks_add(&hooks);
}

static sync_microlock_t lock;
static sync_mutex_t mutex;
static sync_barrier_t barrier = SYNC_BARRIER_INIT(2);
static sync_rwlock_t rwlock;
static sync_semaphore_t semaphore;
static sync_latch_t latch;
static struct monitor monitor;
static uint8_t byte;

/* Interrupts a task's sleep twice, ends it, and expects exactly one pair. */
static void check_one_pair(struct task *task, void (*wake)(void))
{
    hook(task, NULL, NULL);
    start_asleep(task);
    interrupt(task);
    sync_atomic_notify_all(task->object);
    interrupt(task);
    await_asleep(task);
    assert_true(befores == 1 && afters == 0);
    wake();
    assert_true(finish(task));
    assert_true(befores == 1 && afters == 1);
    assert_true(awaited == (task->object == &monitor ? &monitor.changed : task->object));
}

#define WAKER(name, call)                                 \
    static SYNC_NO_THREAD_SAFETY_ANALYSIS void name(void) \
    {                                                     \
        call;                                             \
    }

static struct task runner;

WAKER(unlock, sync_microlock_unlock(&lock))
WAKER(unlock_mutex, sync_mutex_unlock(&mutex))
WAKER(arrive, (void)sync_barrier_wait(&barrier))
WAKER(write_unlock, sync_rwlock_write_unlock(&rwlock))
WAKER(read_unlock, sync_rwlock_read_unlock(&rwlock))
WAKER(release, (void)sync_semaphore_release(&semaphore, 1))
WAKER(count_down, sync_latch_count_down(&latch, 1))
WAKER(signal_monitor, sync_condvar_signal(&monitor.changed))
WAKER(broadcast, sync_condvar_broadcast(&monitor.changed))
WAKER(set_byte, set_and_notify(&byte))
WAKER(finish_init, resume(&runner))
WAKER(unpark, sync_parkinglot_unpark_one(sync_park_key(&byte, 0), NULL, NULL))

static void wait_any(struct task *task)
{
    task->result = sync_atomic_wait_any(&(sync_atomic_watch_t){task->object, 1, 0}, 1) == 0;
}

static void park(struct task *task)
{
    task->result = sync_parkinglot_park(sync_park_key(task->object, 0), NULL, task->deadline,
                                        NULL) == SYNC_PARK_UNPARKED;
}

TEST(every_wait_runs_one_pair_whatever_interrupts_it)
{
    static sync_once_t once;

    sync_microlock_lock(&lock);
    check_one_pair(&(struct task){pass_lock, &lock}, unlock);
    make_biased(&mutex);
    sync_mutex_lock(&mutex);
    check_one_pair(&(struct task){pass_mutex, &mutex}, unlock_mutex);
    check_one_pair(&(struct task){cross_barrier, &barrier}, arrive);
    for (enum mode mode = 0; mode < MODE_COUNT; mode++) {
        sync_rwlock_write_lock(&rwlock);
        check_one_pair(&(struct task){pass_rwlock, &rwlock, mode}, write_unlock);
    }
    sync_rwlock_read_lock(&rwlock);
    check_one_pair(&(struct task){pass_rwlock, &rwlock, WRITE}, read_unlock);
    check_one_pair(&(struct task){take_permit, &semaphore}, release);
    assert_true(sync_latch_add(&latch, 1));
    check_one_pair(&(struct task){await_latch, &latch}, count_down);
    check_one_pair(&(struct task){wait_in_monitor, &monitor}, signal_monitor);
    check_one_pair(&(struct task){wait_in_monitor, &monitor}, broadcast);
    check_one_pair(&(struct task){wait_for_byte, &byte}, set_byte);
    byte = 0;
    check_one_pair(&(struct task){wait_any, &byte}, set_byte);
    check_one_pair(&(struct task){park, &byte}, unpark);

    runner = (struct task){run_once, &once, true};
    start(&runner);
    await_stopped(&runner);
    check_one_pair(&(struct task){run_once, &once}, finish_init);
    finish(&runner);
}

static void spoil_errno_and_wait(void)
{
    static const uint8_t constant;

    CHECK(!sync_atomic_wait_until_u8(&constant, 0, sync_deadline_after(100 * MICROSECOND)));
#ifndef _WIN32 /* where libsync knows nothing of cancellation */
    pthread_cancel(pthread_self());
    pthread_testcancel();
#endif
    errno = ERANGE;
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void time_out_keeping_errno(struct task *task)
{
    while (afters == 0) {
        errno = EDOM;
        CHECK(!sync_microlock_lock_until(&lock, sync_deadline_after(MILLISECOND)) && errno == EDOM);
    }
    task->result = true;
}

TEST(a_hook_does_not_show_through_and_runs_no_hooks_itself)
{
    struct task task = {.body = time_out_keeping_errno};

    hook(&task, spoil_errno_and_wait, spoil_errno_and_wait);
    sync_microlock_lock(&lock);
    start(&task);
    assert_true(finish(&task));
    sync_microlock_unlock(&lock);
    assert_true(befores == 1 && afters == 1);
}

TEST(a_blocked_before_sleep_is_handed_nothing)
{
    struct task task = {pass_lock, &lock};

    hook(&task, stop_here, NULL);
    sync_microlock_lock(&lock);
    start(&task);
    await_stopped(&task);
    sync_microlock_unlock_fair(&lock);
    assert_false(sync_microlock_is_locked(&lock));
    resume(&task);
    assert_true(finish(&task));
}

TEST(a_blocked_before_sleep_does_not_shut_readers_out)
{
    struct task writer = {pass_rwlock, &rwlock, WRITE}, reader = {pass_rwlock, &rwlock, READ};

    hook(&writer, stop_here, NULL);
    sync_rwlock_read_lock(&rwlock);
    start(&writer);
    await_stopped(&writer);
    start(&reader);
    assert_true(finish(&reader));
    sync_rwlock_read_unlock(&rwlock);
    resume(&writer);
    assert_true(finish(&writer));
}

/* The first task blocks in a hook, and the second must finish meanwhile. */
static void check_not_stranded(struct task *first, struct task *second, void (*wake)(void))
{
    hook(first, NULL, stop_here);
    start_asleep(first);
    start_asleep(second);
    wake();
    await_stopped(first);
    assert_true(finish(second));
    in_after = NULL;
    resume(first);
    assert_true(finish(first));
}

WAKER(unlock_fair, sync_microlock_unlock_fair(&lock))
WAKER(unlock_mutex_fair, sync_mutex_unlock_fair(&mutex))
WAKER(notify_one, __atomic_store_n(&byte, 1, __ATOMIC_RELEASE); sync_atomic_notify_one(&byte))

static void pass_permit(struct task *task)
{
    take_permit(task);
    release();
}

#define TWO(...)                                \
    &(struct task){__VA_ARGS__}, &(struct task) \
    {                                           \
        __VA_ARGS__                             \
    }

TEST(a_blocked_after_wake_strands_nothing)
{
    sync_microlock_lock(&lock);
    check_not_stranded(TWO(pass_lock, &lock), unlock_fair);
    make_biased(&mutex);
    sync_mutex_lock(&mutex);
    check_not_stranded(TWO(pass_mutex, &mutex), unlock_mutex_fair);
    sync_barrier_init(&barrier, 3);
    check_not_stranded(TWO(cross_barrier, &barrier), arrive);
    sync_rwlock_write_lock(&rwlock);
    check_not_stranded(TWO(pass_rwlock, &rwlock, WRITE), write_unlock);
    sync_rwlock_write_lock(&rwlock);
    check_not_stranded(&(struct task){pass_rwlock, &rwlock, READ},
                       &(struct task){pass_rwlock, &rwlock, WRITE}, write_unlock);
    check_not_stranded(TWO(pass_permit, &semaphore), release);
    sync_semaphore_acquire(&semaphore);
    check_not_stranded(TWO(wait_in_monitor, &monitor), signal_monitor);
    check_not_stranded(TWO(wait_in_monitor, &monitor), broadcast);
    byte = 0;
    check_not_stranded(TWO(wait_for_byte, &byte), notify_one);
    byte = 0;
    check_not_stranded(TWO(wait_any, &byte), notify_one);
}

TEST(a_signal_passes_a_waiter_in_its_before_sleep)
{
    struct task first = {wait_in_monitor, &monitor}, second = {wait_in_monitor, &monitor};

    hook(&first, stop_here, NULL);
    start(&first);
    await_stopped(&first);
    start_asleep(&second);
    signal_monitor();
    assert_true(finish(&second));
    resume(&first);
    assert_true(finish(&first));
}

TEST(a_signal_passes_a_hook_of_the_relock_though_its_wait_had_no_hooks)
{
    struct task first = {wait_in_monitor, &monitor}, second = {wait_in_monitor, &monitor};

    (void)sync_park_hooks_remove(&hooks);
    start_asleep(&first);
    start_asleep(&second);
    hook(&first, stop_here, NULL);
    sync_microlock_lock(&monitor.lock);
    signal_monitor();
    await_stopped(&first);
    sync_microlock_unlock(&monitor.lock);
    assert_true(finish(&second));
    in_before = NULL;
    resume(&first);
    assert_true(finish(&first));
}

TEST(a_brief_sleep_for_the_lock_wakes_no_other_waiter)
{
    use_fake_clock();
    struct task first = {wait_in_monitor, &monitor}, second = {wait_in_monitor, &monitor};

    hook(&first, NULL, NULL);
    start_asleep(&first);
    start_asleep(&second);
    sync_microlock_lock(&monitor.lock);
    signal_monitor();
    while (queued_on(&monitor.lock, SYNC_PARK_KIND_MICROLOCK) == 0)
        sched_yield();
    sync_microlock_unlock(&monitor.lock);
    assert_true(finish(&first));
    assert_int_equal(queued_on(&monitor.changed, SYNC_PARK_KIND_CONDVAR), 1);
    signal_monitor();
    assert_true(finish(&second));
}

TEST(a_signal_is_not_passed_on_to_a_later_waiter)
{
    struct task first = {wait_in_monitor, &monitor}, later = {wait_in_monitor, &monitor};

    hook(&first, NULL, stop_here);
    start_asleep(&first);
    signal_monitor();
    await_stopped(&first);
    start(&later);
    /* It has revoked the lease once it sleeps with no deadline. */
    do
        await_asleep(&later);
    while (later.sleep_deadline != INT64_MAX);
    resume(&first);
    assert_true(finish(&first));
    assert_int_equal(parked_count(), 1);
    signal_monitor();
    assert_true(finish(&later));
}

static void *stop_if_asked(void *task, sync_park_key_t key)
{
    (void)key;
    if (this_task == task)
        stop_here();
    return NULL;
}

TEST(a_waiter_in_its_before_sleep_is_not_the_only_revoker)
{
    struct task waiters[] = {
        {wait_in_monitor, &monitor}, {wait_in_monitor, &monitor}, {wait_in_monitor, &monitor}};
    const sync_park_hooks_t delay = {stop_if_asked, NULL, &waiters[1]};

    hook(&waiters[0], NULL, stop_here);
    start_asleep(&waiters[0]);
    assert_true(sync_park_hooks_add(&delay));
    start(&waiters[1]);
    await_stopped(&waiters[1]);
    assert_true(sync_park_hooks_remove(&delay));
    start_asleep(&waiters[2]);
    signal_monitor();
    assert_true(finish(&waiters[2]));
    await_stopped(&waiters[0]);
    resume(&waiters[0]);
    resume(&waiters[1]);
    assert_true(finish(&waiters[0]) && finish(&waiters[1]));
}

static void pass_the_lock(void)
{
    SYNC_MICROLOCK_GUARD(&lock);
}

TEST(a_hook_can_take_the_lock_that_its_thread_waits_for)
{
    struct task task = {pass_lock, &lock};

    hook(&task, NULL, pass_the_lock);
    sync_microlock_lock(&lock);
    start_asleep(&task);
    sync_microlock_unlock_fair(&lock);
    assert_true(finish(&task));
}

/* Leaves the task in its second after_wake, with a lease on the lock. */
static SYNC_NO_THREAD_SAFETY_ANALYSIS void overtake_once(struct task *task, void (*second)(void))
{
    hook(task, NULL, stop_here);
    sync_microlock_lock(&lock);
    start_asleep(task);
    sync_microlock_unlock_fair(&lock);
    await_stopped(task);
    CHECK(sync_microlock_trylock(&lock));
    resume(task);
    await_asleep(task);
    in_after = second;
    sync_microlock_unlock_fair(&lock);
}

TEST(a_waiter_that_lost_by_its_hook_keeps_the_lock_next_time)
{
    struct task task = {pass_lock, &lock};

    overtake_once(&task, stop_here);
    await_stopped(&task);
    assert_false(sync_microlock_trylock(&lock));
    resume(&task);
    assert_true(finish(&task));
    assert_int_equal(afters, 2);
}

TEST(but_not_from_a_thread_that_waits_for_it)
{
    struct task task = {pass_lock, &lock};

    overtake_once(&task, stop_here);
    await_stopped(&task);
    sync_microlock_lock(&lock);
    in_after = NULL;
    resume(&task);
    await_asleep(&task);
    sync_microlock_unlock(&lock);
    assert_true(finish(&task));
}

TEST(a_lease_on_a_mutex_is_nobodys_hold_and_can_be_revoked)
{
    struct task task = {pass_mutex, &mutex};

    hook(&task, NULL, stop_here);
    sync_mutex_lock(&mutex);
    start_asleep(&task);
    sync_mutex_unlock_fair(&mutex);
    await_stopped(&task);
    assert_true(sync_mutex_trylock(&mutex));
    resume(&task);
    await_asleep(&task);
    sync_mutex_unlock_fair(&mutex);
    await_stopped(&task);
    assert_false(sync_mutex_trylock_recursive(&mutex));
    sync_mutex_lock(&mutex);
    in_after = NULL;
    resume(&task);
    await_asleep(&task);
    sync_mutex_unlock(&mutex);
    assert_true(finish(&task));
}

static void exit_thread(void)
{
    pthread_exit(NULL);
}

/* As CPython does to a daemon thread that asks for the GIL at shutdown. */
TEST(after_wake_may_end_the_thread)
{
    struct task task = {pass_lock, &lock};

    needs_posix();
    overtake_once(&task, exit_thread);
    assert_false(finish(&task));
    assert_false(sync_microlock_is_locked(&lock));
}

TEST(a_sleep_finishes_the_pair_that_it_began_and_no_other)
{
    struct task early = {wait_for_byte, &byte}, late = {wait_for_byte, &byte};

    byte = 0;
    hook(&early, NULL, NULL);
    start_asleep(&early);
    assert_true(sync_park_hooks_remove(&hooks));
    assert_false(sync_park_hooks_remove(&hooks));
    start_asleep(&late);
    assert_true(sync_park_hooks_add(&hooks));
    subject = &late;
    set_and_notify(&byte);
    assert_true(finish(&early) && finish(&late));
    assert_true(befores == 1 && afters == 1);
}

static char trace[32];

static void *trace_before(void *letter, sync_park_key_t key)
{
    (void)key;
    trace[strlen(trace)] = *(char *)letter;
    return NULL;
}

static void trace_after(void *letter, void *saved)
{
    (void)saved;
    (void)trace_before(letter, sync_park_key(NULL, 0));
}

TEST(eight_sets_nest)
{
    static char letters[] = "abcdefghi";
    sync_park_hooks_t sets[9];

    (void)sync_park_hooks_remove(&hooks);
    for (size_t i = 0; i < COUNT_OF(sets); i++) {
        sets[i] = (sync_park_hooks_t){trace_before, trace_after, &letters[i]};
        assert_int_equal(sync_park_hooks_add(&sets[i]), i < 8);
        assert_false(sync_park_hooks_add(&sets[i]));
    }
    while (!*trace)
        assert_false(sync_semaphore_acquire_until(&semaphore, sync_deadline_after(MILLISECOND)));
    assert_string_equal(trace, "abcdefghhgfedcba");
    for (size_t i = 0; i < 8; i++)
        assert_true(sync_park_hooks_remove(&sets[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(every_wait_runs_one_pair_whatever_interrupts_it),
        CASE(a_hook_does_not_show_through_and_runs_no_hooks_itself),
        CASE(a_blocked_before_sleep_is_handed_nothing),
        CASE(a_blocked_before_sleep_does_not_shut_readers_out),
        CASE(a_blocked_after_wake_strands_nothing),
        CASE(a_signal_passes_a_waiter_in_its_before_sleep),
        CASE(a_signal_passes_a_hook_of_the_relock_though_its_wait_had_no_hooks),
        CASE(a_brief_sleep_for_the_lock_wakes_no_other_waiter),
        CASE(a_signal_is_not_passed_on_to_a_later_waiter),
        CASE(a_waiter_in_its_before_sleep_is_not_the_only_revoker),
        CASE(a_hook_can_take_the_lock_that_its_thread_waits_for),
        CASE(a_waiter_that_lost_by_its_hook_keeps_the_lock_next_time),
        CASE(but_not_from_a_thread_that_waits_for_it),
        CASE(a_lease_on_a_mutex_is_nobodys_hold_and_can_be_revoked),
        CASE(after_wake_may_end_the_thread),
        CASE(a_sleep_finishes_the_pair_that_it_began_and_no_other),
        CASE(eight_sets_nest),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
