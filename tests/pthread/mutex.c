/* Mutexes: their initializers, types and errors, and the liberties that glibc allows with them. */
#include <unistd.h>

#include "tests/pthread/harness/objects.h"

/* What a second lock by the holder does is what tells the types apart. */
static void check_type(void)
{
    const struct timespec past = {0, 0};

    OK(lock());
    EXPECT(EBUSY, in_other_thread(try_mutex));
    EXPECT(variant_is(RECURSIVE) ? 0 : EBUSY, try_mutex());
    if (variant_is(RECURSIVE)) {
        OK(lock_and_unlock());
        OK(pthread_mutex_timedlock(mutex, &past));
        OK(unlock());
    } else if (variant_is(ERRORCHECK)) {
        EXPECT(EDEADLK, lock());
        EXPECT(EDEADLK, pthread_mutex_timedlock(mutex, &past));
        EXPECT(EDEADLK, pthread_mutex_clocklock(mutex, CLOCK_MONOTONIC, &past));
    } else {
        EXPECT(ETIMEDOUT, pthread_mutex_timedlock(mutex, &past));
    }
    EXPECT(EBUSY, in_other_thread(try_mutex));
    OK(unlock());
    OK(in_other_thread(try_mutex));
    OK(pthread_mutex_destroy(mutex));
}

static void attributes_give_the_type(void)
{
    check_type();
}

static void static_initializers_give_the_type(void)
{
    static pthread_mutex_t normal = PTHREAD_MUTEX_INITIALIZER;
    static pthread_mutex_t recursive = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    static pthread_mutex_t errorcheck = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
    static pthread_mutex_t adaptive = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;

    mutex = variant_is(RECURSIVE)    ? &recursive
            : variant_is(ERRORCHECK) ? &errorcheck
            : variant_is(ADAPTIVE)   ? &adaptive
                                     : &normal;
    if (variant_is(STREAK))
        take_in_streak(mutex);
    check_type();
}

static void no_attributes_give_the_default_type(void)
{
    OK(pthread_mutex_destroy(mutex));
    OK(pthread_mutex_init(mutex, NULL));
    check_type();
}

/* With FRESH, the mutex is taken while the process still has one thread. */
static void blocks_others_until_unlocked(void)
{
    check_blocks_until_released();
}

static void only_the_holder_may_unlock(void)
{
    EXPECT(EPERM, unlock());
    OK(lock());
    EXPECT(EPERM, in_other_thread(unlock));
    EXPECT(EBUSY, in_other_thread(try_mutex));
    OK(unlock());
    EXPECT(EPERM, unlock());
    OK(in_other_thread(try_mutex));
}

static void recursion_goes_deep(void)
{
    enum {
        DEPTH = 100000
    };

    for (int i = 0; i < DEPTH; i++)
        OK(i % 2 ? pthread_mutex_trylock(mutex) : lock());

    struct task *waiter = start_blocked(lock_and_unlock);
    for (int i = 1; i < DEPTH; i++)
        OK(unlock());
    await_blocked(waiter);
    EXPECT(EBUSY, in_other_thread(try_mutex));
    OK(unlock());
    OK(finish(waiter));
    EXPECT(EPERM, unlock());
}

static int destroy(void)
{
    return pthread_mutex_destroy(mutex);
}

static void destroying_a_held_mutex_is_refused(void)
{
    OK(lock());
    EXPECT(EBUSY, destroy());
    EXPECT(EBUSY, in_other_thread(destroy));
    OK(unlock());
    OK(lock_and_unlock());
    OK(in_other_thread(destroy));
}

/* A destructor that runs at exit does this while an idle worker waits. */
static void destroying_the_mutex_of_a_condvar_wait_is_refused(void)
{
    struct task *waiter = start_blocked(pass);

    EXPECT(EBUSY, destroy());
    release();
    OK(finish(waiter));
    OK(destroy());
}

/* Destructors that run in the wrong order do this, and carry on. */
static void a_destroyed_mutex_is_invalid(void)
{
    const struct timespec time = time_after(CLOCK_REALTIME, SECOND);

    OK(destroy());
    EXPECT(EINVAL, lock());
    EXPECT(EINVAL, pthread_mutex_trylock(mutex));
    EXPECT(EINVAL, pthread_mutex_timedlock(mutex, &time));
    EXPECT(EINVAL, unlock());
    EXPECT(EINVAL, pthread_cond_wait(cond, mutex));
    OK(destroy());
    init_mutex(mutex);
    check_type();
}

static void initializing_a_held_mutex_frees_it(void)
{
    /* More rounds than libsync has places for one thread's biased holds. */
    for (int round = 0; round < 20; round++) {
        OK(lock());
        init_mutex(mutex);
        OK(in_other_thread(try_mutex));
        if (variant_is(STREAK))
            take_in_streak(mutex);
    }
    check_type();
}

static void another_thread_may_unlock(void)
{
    OK(lock());
    OK(in_other_thread(unlock));
    OK(try_mutex());

    OK(in_other_thread(lock));
    EXPECT(EBUSY, try_mutex());
    OK(unlock());
    OK(destroy());
}

static void unlock_by_another_thread_wakes_a_waiter(void)
{
    OK(lock());

    struct task *waiter = start_blocked(lock_and_unlock);
    OK(in_other_thread(unlock));
    OK(finish(waiter));
}

enum {
    HANDOVERS = 200
};
static int locks_taken;

static int lock_repeatedly(void)
{
    if (variant_is(STREAK))
        take_in_streak(mutex);
    for (int i = 0; i < HANDOVERS; i++) {
        OK(lock());
        count_up(&locks_taken);
    }
    return 0;
}

static void serves_as_a_binary_semaphore(void)
{
    struct task *taker = start(lock_repeatedly);

    for (int i = 1; i < HANDOVERS; i++) {
        await_count(&locks_taken, i);
        if (i % 2)
            await_blocked(taker);
        EXPECT(i, count_of(&locks_taken));
        OK(unlock());
    }
    OK(finish(taker));
}

/* glibc's count of users then goes below zero, so what destroy returns is not checked. */
static void unlocking_a_free_mutex_does_nothing(void)
{
    OK(unlock());
    OK(unlock());
    OK(in_other_thread(unlock));
    OK(unlock());
    OK(lock());
    EXPECT(EBUSY, in_other_thread(try_mutex));
    OK(unlock());
    OK(in_other_thread(try_mutex));
}

static int lock_after_streak(void)
{
    if (variant_is(STREAK))
        take_in_streak(mutex);
    return lock();
}

static int check_is_not_holder(void)
{
    const struct timespec past = {0, 0};

    EXPECT(EBUSY, pthread_mutex_trylock(mutex));
    EXPECT(ETIMEDOUT, pthread_mutex_timedlock(mutex, &past));
    EXPECT(variant_is(RECURSIVE | ERRORCHECK) ? EPERM : 0, unlock());
    return 0;
}

/* The second thread has the same pthread_t and thread pointer as the first. */
static void a_thread_on_a_dead_holders_stack_is_not_the_holder(void)
{
    static _Alignas(4096) char stack[256 * 1024];
    struct task *first = start_on_stack(lock_after_streak, stack, sizeof stack);

    OK(finish(first));

    struct task *second = start_on_stack(check_is_not_holder, stack, sizeof stack);
    CHECK(pthread_equal(first->thread, second->thread));
    OK(finish(second));
    EXPECT(variant_is(RECURSIVE | ERRORCHECK) ? EBUSY : 0, try_mutex());
}

/* Programs read this private field to assert that they hold a mutex. */
static void the_owner_field_names_the_holder(void)
{
    OK(lock());
    EXPECT(gettid(), mutex->__data.__owner);
    EXPECT(ETIMEDOUT, pthread_cond_timedwait(cond, mutex, &(struct timespec){0, 0}));
    EXPECT(gettid(), mutex->__data.__owner);
    OK(unlock());
    OK(pthread_mutex_trylock(mutex));
    EXPECT(gettid(), mutex->__data.__owner);
    OK(unlock());
    EXPECT(0, mutex->__data.__owner);
}

static void calls_for_other_mutexes_are_invalid(void)
{
    int ceiling;

    EXPECT(EINVAL, pthread_mutex_getprioceiling(mutex, &ceiling));
    EXPECT(EINVAL, pthread_mutex_setprioceiling(mutex, 1, &ceiling));
    OK(lock());
    EXPECT(EINVAL, pthread_mutex_consistent(mutex));
    OK(unlock());
}

enum {
    THREADS = 4,
    INCREMENTS = 10000
};
static volatile int total;

static int increment(void)
{
    for (int i = 0; i < INCREMENTS; i++) {
        if (i % 3 || pthread_mutex_trylock(mutex) != 0)
            OK(block());
        total++;
        OK(unlock());
    }
    return 0;
}

static void excludes(void)
{
    in_threads(THREADS, increment);
    EXPECT(THREADS * INCREMENTS, total);
    OK(destroy());
}

int main(int argc, char **argv)
{
    ADD(attributes_give_the_type, ALL_TYPES | ORDINARY | SHARED_MUTEX);
    ADD(static_initializers_give_the_type, ALL_TYPES | ORDINARY);
    ADD(no_attributes_give_the_default_type, ALL_MUTEXES);
    ADD(blocks_others_until_unlocked, ON_MUTEX | ALL_TYPES | ALL_MUTEXES | ALL_FORMS);
    ADD(only_the_holder_may_unlock, RECURSIVE | ERRORCHECK | ALL_MUTEXES);
    ADD(recursion_goes_deep, RECURSIVE | ALL_MUTEXES);
    ADD(destroying_a_held_mutex_is_refused, ALL_TYPES | ORDINARY | SHARED_MUTEX);
    ADD(destroying_the_mutex_of_a_condvar_wait_is_refused,
        ON_COND | NORMAL | RECURSIVE | ORDINARY | SHARED_MUTEX | INHERIT | ALL_SHARING);
    ADD(a_destroyed_mutex_is_invalid, ALL_TYPES | ORDINARY);
    ADD(initializing_a_held_mutex_frees_it, NORMAL | RECURSIVE | ORDINARY);
    ADD(another_thread_may_unlock, NORMAL | ADAPTIVE | ORDINARY);
    ADD(unlock_by_another_thread_wakes_a_waiter, NORMAL | ADAPTIVE | ORDINARY);
    ADD(serves_as_a_binary_semaphore, ORDINARY);
    ADD(unlocking_a_free_mutex_does_nothing, NORMAL | ADAPTIVE | ORDINARY);
    ADD(a_thread_on_a_dead_holders_stack_is_not_the_holder, ALL_TYPES | ORDINARY);
    ADD(the_owner_field_names_the_holder, ALL_TYPES | ORDINARY);
    ADD(calls_for_other_mutexes_are_invalid, ALL_TYPES | ORDINARY);
    ADD(excludes, ON_MUTEX | ALL_TYPES | ORDINARY | UNTIMED | TIMED);
    return run_cases(argc, argv);
}
