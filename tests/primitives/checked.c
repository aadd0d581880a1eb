/* -DSYNC_CHECKED for the primitives: misuse aborts with one line, and nothing else does. */
#define SYNC_CHECKED
#include <stdio.h>

#include "tests/harness/primitives.h"

#define MISUSE(name) static SYNC_NO_THREAD_SAFETY_ANALYSIS void name(void)

static struct monitor monitor;
static sync_rwlock_t rwlock;
static sync_once_t once;
static sync_semaphore_t negative = SYNC_SEMAPHORE_INIT(-1);

MISUSE(wait_without_the_lock)
{
    sync_condvar_wait(&monitor.changed, &monitor.lock);
}

MISUSE(wait_with_another_lock)
{
    static struct task waiter = {wait_in_monitor, &monitor};
    static sync_microlock_t another;

    start_asleep(&waiter);
    sync_microlock_lock(&another);
    sync_condvar_wait(&monitor.changed, &another);
}

MISUSE(relock_after_a_wait)
{
    sync_microlock_lock(&monitor.lock);
    CHECK(!sync_condvar_wait_until(&monitor.changed, &monitor.lock, sync_deadline_at(0)));
    sync_microlock_lock(&monitor.lock);
}

TEST(condvar_misuse)
{
    assert_aborts(wait_without_the_lock, "libsync: sync_condvar_wait(%p): the lock is not held\n",
                  &monitor.lock);
    assert_aborts(wait_with_another_lock,
                  "libsync: sync_condvar_wait(%p): another thread waits with another lock\n",
                  &monitor.changed);
    assert_aborts(relock_after_a_wait,
                  "libsync: sync_microlock_lock(%p): this thread already holds the lock\n",
                  &monitor.lock);
}

static sync_mutex_t mutex;

static void have_another_thread_hold(sync_mutex_t *held)
{
    static struct task holder = {.body = hold_mutex};

    holder.object = held;
    start(&holder);
    await_stopped(&holder);
}

/* A checked call never uses a bias, but unchecked code may have. */
static SYNC_NO_THREAD_SAFETY_ANALYSIS void hold_with_bias(sync_mutex_t *held)
{
    sync_mutex_lock(held);
    (void)bias_hold(held);
}

static void assert_mutex_held(sync_mutex_t *held)
{
    sync_mutex_assert_held(held);
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void wait_with_mutex(sync_mutex_t *held)
{
    sync_condvar_wait_mutex(&monitor.changed, held);
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void hold_after_a_wait(sync_mutex_t *held)
{
    sync_mutex_lock(held);
    CHECK(!sync_condvar_wait_mutex_until(&monitor.changed, held, sync_deadline_at(0)));
}

static const struct mutex_misuse {
    void (*before)(sync_mutex_t *held);
    void (*call)(sync_mutex_t *held);
    const char *name;
    const char *problem;
} mutex_misuses[] = {
    {NULL, sync_mutex_unlock, "mutex_unlock", "the lock is not held"},
    {NULL, sync_mutex_unlock_fair, "mutex_unlock_fair", "the lock is not held"},
    {NULL, assert_mutex_held, "mutex_assert_held", "the lock is not held"},
    {NULL, wait_with_mutex, "condvar_wait_mutex", "the lock is not held"},
    {make_biased, sync_mutex_unlock, "mutex_unlock", "the lock is not held"},
    {have_another_thread_hold, sync_mutex_unlock, "mutex_unlock", "another thread holds the lock"},
    {sync_mutex_lock, sync_mutex_lock, "mutex_lock", "this thread already holds the lock"},
    {hold_with_bias, sync_mutex_lock, "mutex_lock", "this thread already holds the lock"},
    {hold_after_a_wait, sync_mutex_lock, "mutex_lock", "this thread already holds the lock"},
};

static const struct mutex_misuse *mutex_row;

static void misuse_mutex(void)
{
    if (mutex_row->before)
        mutex_row->before(&mutex);
    mutex_row->call(&mutex);
}

TEST(mutex_misuse)
{
    needs_posix();
    for (size_t i = 0; i < COUNT_OF(mutex_misuses); i++) {
        char expected[128];

        mutex_row = &mutex_misuses[i];
        (void)snprintf(expected, sizeof expected, "libsync: sync_%s(%%p): %s\n", mutex_row->name,
                       mutex_row->problem);
        assert_aborts(misuse_mutex, expected, &mutex);
    }
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void use_the_mutex_rightly(void)
{
    make_biased(&mutex);
    for (int i = 0; i < 10000; i++) {
        SYNC_MUTEX_GUARD(&mutex);
        CHECK(!is_biased(&mutex) && !sync_mutex_trylock(&mutex));
        sync_mutex_lock_recursive(&mutex);
        sync_mutex_unlock(&mutex);
        sync_mutex_assert_held(&mutex);
    }
}

TEST(right_use_of_a_mutex_passes_and_is_never_biased)
{
    assert_passes_in_child(use_the_mutex_rightly);
}

typedef void call_t(sync_rwlock_t *lock);

static void assert_held(sync_rwlock_t *lock)
{
    sync_rwlock_assert_held(lock);
}

static void assert_write_held(sync_rwlock_t *lock)
{
    sync_rwlock_assert_write_held(lock);
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void write_and_stop(struct task *task)
{
    sync_rwlock_write_lock(task->object);
    stop_here();
}

static void have_another_thread_write(sync_rwlock_t *lock)
{
    static struct task writer = {.body = write_and_stop};

    writer.object = lock;
    start(&writer);
    await_stopped(&writer);
}

#define CALL(name) sync_rwlock_##name, #name

static const struct rwlock_misuse {
    call_t *before;
    call_t *call;
    const char *name;
    const char *problem;
} * misuse,
    rwlock_misuses[] = {
        {NULL, CALL(read_unlock), "this thread does not hold the lock for reading"},
        {NULL, CALL(write_unlock), "the lock is not held for writing"},
        {NULL, CALL(downgrade), "the lock is not held for writing"},
        {NULL, CALL(upgrade), "the lock is not held as upgradable"},
        {NULL, CALL(upgradable_unlock), "the lock is not held as upgradable"},
        {NULL, assert_held, "assert_held", "this thread does not hold the lock"},
        {sync_rwlock_read_lock, assert_write_held, "assert_write_held",
         "the lock is not held for writing"},
        {sync_rwlock_read_lock, CALL(read_lock), "this thread already holds the lock for reading"},
        {sync_rwlock_read_lock, CALL(write_lock), "this thread already holds the lock for reading"},
        {sync_rwlock_write_lock, CALL(read_lock), "this thread already holds the lock"},
        {sync_rwlock_write_lock, CALL(read_lock_recursive), "this thread already holds the lock"},
        {sync_rwlock_write_lock, CALL(write_lock), "this thread already holds the lock"},
        {sync_rwlock_write_lock, CALL(read_unlock),
         "this thread does not hold the lock for reading"},
        {sync_rwlock_write_lock, CALL(upgradable_unlock),
         "the lock is held for writing, not as upgradable"},
        {sync_rwlock_upgradable_lock, CALL(write_lock), "this thread already holds the lock"},
        {sync_rwlock_upgradable_lock, CALL(write_unlock),
         "the lock is held as upgradable, not for writing"},
        {have_another_thread_write, CALL(write_unlock), "another thread holds the lock"},
};

static void commit_misuse(void)
{
    if (misuse->before)
        misuse->before(&rwlock);
    misuse->call(&rwlock);
}

TEST(rwlock_misuse)
{
    needs_posix();
    for (misuse = rwlock_misuses; misuse < rwlock_misuses + COUNT_OF(rwlock_misuses); misuse++) {
        char expected[128];

        (void)snprintf(expected, sizeof expected, "libsync: sync_rwlock_%s(%%p): %s\n",
                       misuse->name, misuse->problem);
        assert_aborts(commit_misuse, expected, &rwlock);
    }
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void use_the_rwlock_rightly(void)
{
    sync_rwlock_upgradable_lock(&rwlock);
    sync_rwlock_assert_held(&rwlock);
    sync_rwlock_upgrade(&rwlock);
    sync_rwlock_assert_write_held(&rwlock);
    sync_rwlock_downgrade(&rwlock);
    sync_rwlock_assert_held(&rwlock);
    sync_rwlock_read_unlock(&rwlock);

    sync_rwlock_read_lock_recursive(&rwlock);
    sync_rwlock_read_lock_recursive(&rwlock);
    sync_rwlock_read_unlock(&rwlock);
    sync_rwlock_read_unlock(&rwlock);

    /* Checked and unchecked calls can be mixed. */
    sync_rwlock_write_lock(&rwlock);
    unlock_mode(&rwlock, WRITE);
    CHECK(try_mode(&rwlock, WRITE));
    sync_rwlock_write_unlock(&rwlock);
}

TEST(right_use_of_an_rwlock_passes)
{
    assert_passes_in_child(use_the_rwlock_rightly);
}

static bool call_again(void *unused) /* NOLINT(misc-no-recursion) */
{
    return sync_once(&once, call_again, unused);
}

MISUSE(recurse)
{
    (void)call_again(NULL);
}

MISUSE(acquire_negative)
{
    sync_semaphore_acquire(&negative);
}

TEST(once_and_semaphore_misuse)
{
    assert_aborts(recurse, "libsync: sync_once(%p): called from its own init\n", &once);
    assert_aborts(
        acquire_negative,
        "libsync: sync_semaphore_acquire(%p): the count is negative or above SYNC_SEMAPHORE_MAX\n",
        &negative);
}

MISUSE(unlock_named)
{
    CHECK(sync_name_set(&monitor.lock, "job \033[2Jqueue%s"));
    sync_microlock_unlock(&monitor.lock);
}

TEST(a_message_has_the_name_but_no_control_codes)
{
    assert_aborts(
        unlock_named,
        "libsync: sync_microlock_unlock(%p): \"job ?[2Jqueue%%s\": the lock is not held\n",
        &monitor.lock);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(condvar_misuse),
        CASE(mutex_misuse),
        CASE(right_use_of_a_mutex_passes_and_is_never_biased),
        CASE(rwlock_misuse),
        CASE(right_use_of_an_rwlock_passes),
        CASE(once_and_semaphore_misuse),
        CASE(a_message_has_the_name_but_no_control_codes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
