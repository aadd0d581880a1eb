/*
 * Private objects in a child of fork.
 *
 * glibc knows the holder of a recursive or error-checking mutex, or of a write lock, by its kernel
 * id, so a child cannot unlock what its thread held. That helps no program, and is not asserted.
 */
#include <unistd.h>

#include "tests/pthread/harness/objects.h"

static int use_object(void)
{
    check_blocks_until_released();
    return 0;
}

static void an_idle_object_works_in_both(void)
{
    OK(finish_process(start_process(use_object)));
    check_blocks_until_released();
}

static int unlock_and_use(void)
{
    EXPECT(EBUSY, in_other_thread(try_mutex));
    OK(unlock());
    OK(try_mutex());
    return use_object();
}

static void the_child_unlocks_a_mutex_that_has_waiters_in_the_parent(void)
{
    OK(lock());

    struct task *waiters[] = {start_blocked(pass), start_blocked(pass)};
    OK(finish_process(start_process(unlock_and_use)));
    OK(unlock());
    OK(finish(waiters[0]));
    OK(finish(waiters[1]));
}

static int unlock_read_lock_and_use(void)
{
    EXPECT(EBUSY, try_write());
    release();
    return use_object();
}

static void the_child_unlocks_a_read_lock(void)
{
    obstruct();
    OK(finish_process(start_process(unlock_read_lock_and_use)));
}

static int initialize_and_use(void)
{
    init_mutex(mutex);
    init_cond(cond);
    init_rwlock(rwlock);
    init_barrier(barrier, 2);
    OK(sem_init(semaphore, false, 0));
    check_blocks_until_released();
    if (variant_is(STREAK))
        take_in_streak(mutex);
    check_blocks_until_released();
    OK(pthread_cond_destroy(cond));
    return pthread_mutex_destroy(mutex);
}

/* CPython and jemalloc do this. */
static void the_child_initializes_an_object_that_was_in_use(void)
{
    obstruct();

    struct task *waiter = start_blocked(pass);
    OK(finish_process(start_process(initialize_and_use)));
    release();
    OK(finish(waiter));
}

static int step;

static int hold_across_fork(void)
{
    if (variant_is(STREAK))
        take_in_streak(mutex);
    OK(lock());
    count_up(&step);
    await_count(&step, 2);
    return unlock();
}

static int find_held_and_initialize(void)
{
    EXPECT(EBUSY, try_mutex());
    EXPECT(EBUSY, in_other_thread(try_mutex));
    return initialize_and_use();
}

static void another_threads_mutex_stays_held(void)
{
    struct task *holder = start(hold_across_fork);

    await_count(&step, 1);
    OK(finish_process(start_process(find_held_and_initialize)));
    count_up(&step);
    OK(finish(holder));
}

static int read_across_fork(void)
{
    read_in_streak();
    OK(pthread_rwlock_rdlock(rwlock));
    count_up(&step);
    await_count(&step, 2);
    return pthread_rwlock_unlock(rwlock);
}

static int find_read_and_initialize(void)
{
    EXPECT(EBUSY, try_write());
    OK(initialize_and_use());
    read_in_streak();
    return try_write();
}

static void another_threads_read_lock_stays_held(void)
{
    struct task *reader = start(read_across_fork);

    await_count(&step, 1);
    OK(finish_process(start_process(find_read_and_initialize)));
    count_up(&step);
    OK(finish(reader));
}

static void lock_before_fork(void)
{
    OK(lock());
}

static void unlock_after_fork(void)
{
    OK(unlock());
}

static int contend(void)
{
    while (!count_of(&step))
        OK(lock_and_unlock());
    return 0;
}

static int fork_again(void)
{
    check_blocks_until_released();
    return finish_process(start_process(use_object));
}

static void fork_handlers_carry_a_contended_mutex_across(void)
{
    OK(pthread_atfork(lock_before_fork, unlock_after_fork, unlock_after_fork));

    struct task *contenders[] = {start(contend), start(contend)};
    for (int i = 0; i < 10; i++)
        OK(finish_process(start_process(fork_again)));
    count_up(&step);
    OK(finish(contenders[0]));
    OK(finish(contenders[1]));
}

static int signal_nobody(void)
{
    release();
    OK(pthread_cond_broadcast(cond));
    return lock_and_unlock();
}

static void the_child_may_signal_a_condvar_that_has_waiters_in_the_parent(void)
{
    struct task *waiter = start_blocked(pass);

    OK(finish_process(start_process(signal_nobody)));
    await_blocked(waiter);
    release();
    OK(finish(waiter));
}

static int hold_and_check_others_do_not(void)
{
    OK(lock());
    EXPECT(gettid(), mutex->__data.__owner);
    if (variant_is(RECURSIVE | ERRORCHECK))
        EXPECT(EPERM, in_other_thread(unlock));
    return unlock();
}

/* A program that asserts on this field must go on working once it has made itself a daemon. */
static void the_owner_field_names_the_childs_thread(void)
{
    OK(lock_and_unlock());
    OK(finish_process(start_process(hold_and_check_others_do_not)));
}

/* _Fork() runs no handlers. */
static void a_child_without_handlers_unlocks_a_mutex_that_has_waiters(void)
{
    OK(lock());

    struct task *waiter = start_blocked(pass);
    const pid_t child = _Fork();
    if (child == 0) {
        alarm(10);
        OK(unlock());
        _exit(lock_and_unlock());
    }
    OK(finish_process(child));
    OK(unlock());
    OK(finish(waiter));
}

int main(int argc, char **argv)
{
    ADD(an_idle_object_works_in_both, ON_ANYTHING | ORDINARY | ALL_TYPES);
    ADD(the_child_unlocks_a_mutex_that_has_waiters_in_the_parent, ON_MUTEX | ORDINARY);
    ADD(the_child_unlocks_a_read_lock, ON_WRITE | ORDINARY | ALL_KINDS);
    ADD(the_child_initializes_an_object_that_was_in_use, ON_ANYTHING | ORDINARY | ALL_TYPES);
    ADD(another_threads_mutex_stays_held, ON_MUTEX | ORDINARY | ALL_TYPES);
    ADD(another_threads_read_lock_stays_held, ON_WRITE | ALL_KINDS);
    ADD(fork_handlers_carry_a_contended_mutex_across, ON_MUTEX | ORDINARY);
    ADD(the_child_may_signal_a_condvar_that_has_waiters_in_the_parent, ON_COND | ORDINARY);
    ADD(the_owner_field_names_the_childs_thread, ALL_TYPES | ORDINARY);
    ADD(a_child_without_handlers_unlocks_a_mutex_that_has_waiters, ON_MUTEX | ORDINARY);
    return run_cases(argc, argv);
}
