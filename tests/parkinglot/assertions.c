/* A debug build of the library aborts when its own code breaks a precondition. */
#include <string.h>
#include <sys/wait.h>

#include "parkinglot/bucket.h"
#include "tests/harness/harness.h"
#include "wait/sleep.h"

static uint8_t object;

static sync_park_key_t key(void)
{
    return sync_park_key(&object, 0);
}

static void lock_bucket(void)
{
    sigset_t mask;

    sync_bucket_lock(sync_bucket_of(&object), &mask);
}

static void search_with_no_lock(void)
{
    (void)sync_queue_first(key());
}

static void *lock_bucket_and_end(void *unused)
{
    lock_bucket();
    return unused;
}

static void search_under_another_threads_lock(void)
{
    pthread_t thread;

    CHECK(pthread_create(&thread, NULL, lock_bucket_and_end, NULL) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
    (void)sync_queue_first(key());
}

static void lock_with_signals_unblocked(void)
{
    sync_bucket_acquire(sync_bucket_of(&object));
}

static void lock_twice(void)
{
    lock_bucket();
    lock_bucket();
}

static void queue_twice(void)
{
    static struct sync_node node;

    sync_node_init(&node, key(), false);
    lock_bucket();
    (void)sync_queue_append(&node);
    (void)sync_queue_append(&node);
}

static void sleep_with_the_bucket_locked(void)
{
    struct sync_waiter waiter;

    sync_waiter_init(&waiter, key(), false, 0);
    lock_bucket();
    (void)sync_sleep_queued(&waiter, 0);
}

TEST(each_broken_precondition_aborts_and_is_named)
{
    static const struct {
        void (*body)(void);
        const char *message;
    } misuses[] = {
        {search_with_no_lock, "assertion failed: sync_bucket_is_held"},
        {search_under_another_threads_lock, "assertion failed: sync_bucket_is_held"},
        {lock_with_signals_unblocked, "assertion failed: sync_platform_signals_are_blocked"},
        {lock_twice, "assertion failed: !sync_bucket_is_held"},
        {queue_twice, "assertion failed: !node->queued"},
        {sleep_with_the_bucket_locked, "assertion failed: !sync_bucket_is_held"},
    };

    for (size_t i = 0; i < sizeof misuses / sizeof *misuses; i++) {
        const struct outcome outcome = run_in_child(misuses[i].body);

        assert_true(WIFSIGNALED(outcome.status) && WTERMSIG(outcome.status) == SIGABRT);
        assert_non_null(strstr(outcome.errors, misuses[i].message));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(each_broken_precondition_aborts_and_is_named),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
