/* A child of fork drops the waiters, keeps ownership, and can contend again. */
#define SYNC_CHECKED
#include "parkinglot/table.h"
#include "tests/harness/harness.h"

static sync_microlock_t lock;
static void (*in_early_handler)(void);

static void early_child_handler(void)
{
    if (in_early_handler)
        in_early_handler();
}

/* Runs before any constructor, so this handler is registered, and run, before libsync's. */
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
    sync_bucket_lock(sync_bucket_of(task->object));
    stop_here();
    sync_bucket_unlock(sync_bucket_of(task->object));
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

TEST(so_can_a_grandchild)
{
    fork_amid_waiters(fork_again);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(the_child_starts_afresh_and_the_parent_carries_on),
        CASE(a_handler_registered_before_ours_can_already_contend),
        CASE(so_can_a_grandchild),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
