/* Contention before any constructor, in a thread-key destructor, and in an exit handler. */
#include <stdlib.h>

#include "tests/harness/harness.h"

static sync_microlock_t lock;

static bool ran_first, worked_first;

/* The priority is libsync's own, and this file comes before the library in the link. */
__attribute__((constructor(101))) static void before_libsync(void)
{
    ran_first = !sync_membarrier_is_enabled();
    worked_first = contend(&lock, pass_lock);
}

TEST(locks_need_no_constructor)
{
    assert_true(ran_first && sync_membarrier_is_enabled() == HAS_LINUX_BACK_END);
    assert_true(worked_first);
}

static void pass_lock_as_destructor(void *task)
{
    pass_lock(task);
}

static void lock_while_exiting(struct task *task)
{
    pthread_key_t key;

    pthread_key_create(&key, pass_lock_as_destructor);
    pthread_setspecific(key, task);
    /* A return would mark the task as done before its destructor has slept. */
    pthread_exit(NULL);
}

TEST(a_thread_key_destructor_can_sleep_on_a_lock)
{
    assert_true(contend(&lock, lock_while_exiting));
}

static void contend_and_report(void)
{
    _Exit(contend(&lock, pass_lock) ? 0 : 1);
}

static void exit_through_handler(void)
{
    CHECK(atexit(contend_and_report) == 0);
    exit(2);
}

TEST(an_exit_handler_can_contend)
{
    assert_passes_in_child(exit_through_handler);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(locks_need_no_constructor),
        CASE(a_thread_key_destructor_can_sleep_on_a_lock),
        CASE(an_exit_handler_can_contend),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
