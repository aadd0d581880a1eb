/* A child of fork drops the waiters, keeps ownership, and can contend again. */
#define SYNC_CHECKED
#include <sched.h>
#include <unistd.h>

#include "parkinglot/bucket.h"
#include "tests/harness/harness.h"

static sync_microlock_t lock;
static void (*in_early_handler)(void);

static void early_child_handler(void)
{
    if (in_early_handler)
        in_early_handler();
}

/* Runs before any constructor, so this handler is registered before libsync's. */
static void register_early(void)
{
    pthread_atfork(NULL, NULL, early_child_handler);
}

__attribute__((section(".preinit_array"), used)) static void (*early)(void) = register_early;

static SYNC_NO_THREAD_SAFETY_ANALYSIS void release_and_contend(void)
{
    /* With a waiter from the parent still queued, this would hand the lock to nobody. */
    sync_microlock_unlock_fair(&lock);
    CHECK(sync_microlock_trylock(&lock));
    CHECK(parked_count() == 0);

#ifndef SYNC_IMPL_TSAN /* which supports no new thread after a fork among threads */
    struct task waiter = {pass_lock, .object = &lock};

    start_asleep(&waiter);
    sync_microlock_unlock(&lock);
    CHECK(finish(&waiter));
    sync_microlock_lock(&lock);
#endif
}

static void hold_bucket(struct task *task)
{
    sigset_t mask;

    sync_bucket_lock(sync_bucket_of(task->object), &mask);
    stop_here();
    sync_bucket_unlock(sync_bucket_of(task->object), &mask);
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void fork_amid_waiters(void (*child)(void))
{
    struct task waiter = {pass_lock, .object = &lock};
    struct task in_bucket = {hold_bucket, .object = &lock};

    sync_microlock_lock(&lock);
    start_asleep(&waiter);
    start(&in_bucket);
    await_stopped(&in_bucket);
    assert_passes_in_child(child);
    resume(&in_bucket);
    finish(&in_bucket);

    assert_int_equal(parked_count(), 1);
    sync_microlock_unlock(&lock);
    assert_true(finish(&waiter));
}

TEST(the_child_starts_afresh_and_the_parent_carries_on)
{
    fork_amid_waiters(release_and_contend);
}

TEST(a_handler_registered_before_ours_can_already_contend)
{
    in_early_handler = release_and_contend;
    fork_amid_waiters(release_and_contend);
    in_early_handler = NULL;
}

static void fork_again(void)
{
    release_and_contend();
    assert_passes_in_child(release_and_contend);
}

TEST(a_grandchild_starts_afresh_too)
{
    fork_amid_waiters(fork_again);
}

static void fork_into_new_pid_namespace(void (*child)(void))
{
    if (unshare(CLONE_NEWPID) != 0)
        die(NOT_PERMITTED, "no permission for a pid namespace");
    CHECK(run_in_child(child).status == 0);
}

static void check_table_is_empty(void)
{
    CHECK(getpid() == 1 && parked_count() == 0);
}

/* Both this process and its child have the id 1. */
static void be_first_process(void)
{
    static uint8_t byte;
    static struct task waiter = {wait_for_byte, .object = &byte};

    start(&waiter);
    while (parked_count() == 0)
        sched_yield();
    fork_into_new_pid_namespace(check_table_is_empty);
}

static void nest_pid_namespaces(void)
{
    fork_into_new_pid_namespace(be_first_process);
}

TEST(so_does_a_child_with_the_same_id_as_its_parent)
{
    assert_passes_in_child(nest_pid_namespaces);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(the_child_starts_afresh_and_the_parent_carries_on),
        CASE(a_handler_registered_before_ours_can_already_contend),
        CASE(a_grandchild_starts_afresh_too),
        CASE(so_does_a_child_with_the_same_id_as_its_parent),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
