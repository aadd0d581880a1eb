/* Where an object may live, and how soon it may be moved or freed. */
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/pthread/harness/objects.h"

enum {
    ROUNDS = 50
};

static void *moved(void *object, size_t size, size_t offset)
{
    char *copy = (char *)map_memory(offset + size, MAP_PRIVATE) + offset;

    memcpy(copy, object, size);
    discard(object);
    return copy;
}

static void move_objects(size_t offset)
{
    mutex = moved(mutex, sizeof(pthread_mutex_t), offset);
    cond = moved(cond, sizeof(pthread_cond_t), offset);
    rwlock = moved(rwlock, sizeof(pthread_rwlock_t), offset);
    semaphore = moved(semaphore, sizeof(sem_t), offset);
    barrier = moved(barrier, sizeof(pthread_barrier_t), offset);
}

/* realloc() does this to an array of structs. */
static void an_idle_object_may_be_moved(void)
{
    for (int round = 0; round < 3; round++) {
        move_objects(0);
        check_blocks_until_released();
    }
}

static void a_copy_of_a_free_mutex_is_another_mutex(void)
{
    static pthread_mutex_t copy;

    memcpy(&copy, mutex, sizeof copy);
    OK(pthread_mutex_lock(&copy));
    OK(try_mutex());
    OK(lock());
    OK(pthread_mutex_unlock(&copy));
    EXPECT(EBUSY, in_other_thread(try_mutex));
    OK(pthread_mutex_destroy(&copy));
    OK(unlock());
}

#ifdef __x86_64__
/* As in a struct under #pragma pack(4). */
static void four_byte_alignment_is_enough(void)
{
    move_objects(4);
    if (variant_is(STREAK))
        take_in_streak(mutex);
    check_blocks_until_released();
}
#endif

static void destroy_and_discard(void)
{
    if (variant_is(ON_MUTEX | ON_COND)) {
        OK(pthread_cond_destroy(cond));
        discard(cond);
        OK(lock_and_unlock());
        OK(pthread_mutex_destroy(mutex));
        discard(mutex);
    } else if (variant_is(ON_RWLOCK)) {
        OK(pthread_rwlock_destroy(rwlock));
        discard(rwlock);
    } else if (variant_is(ON_SEMAPHORE)) {
        OK(sem_destroy(semaphore));
        discard(semaphore);
    } else {
        OK(pthread_barrier_destroy(barrier));
        discard(barrier);
    }
}

static int pass_and_free(void)
{
    OK(pass());
    destroy_and_discard();
    return 0;
}

/* On one CPU, the thread that is woken often runs before its waker has returned. */
static void repeat(void (*round)(void))
{
    const int rounds = variant_is(STREAK) ? 4 : ROUNDS;

    for (int i = 0; i < rounds; i++) {
        if (i == rounds / 2)
            keep_to_one_cpu();
        round();
        create_objects();
    }
}

static void free_in_waiter(void)
{
    obstruct();

    struct task *waiter = start_blocked(pass_and_free);
    release();
    OK(finish(waiter));
}

static void the_thread_that_is_released_may_free_the_object(void)
{
    repeat(free_in_waiter);
}

static void free_after_broadcast(void)
{
    struct task *waiters[] = {start_blocked(pass), start_blocked(pass), start_blocked(pass)};

    OK(lock());
    OK(pthread_cond_broadcast(cond));
    OK(pthread_cond_destroy(cond));
    discard(cond);
    OK(unlock());
    for (size_t i = 0; i < COUNT_OF(waiters); i++)
        OK(finish(waiters[i]));
}

static void a_condvar_may_be_freed_right_after_a_broadcast(void)
{
    repeat(free_after_broadcast);
}

static void free_after_arriving(void)
{
    struct task *waiter = start_blocked(pass);

    OK(pass_and_free());
    OK(finish(waiter));
}

static void the_last_to_arrive_may_free_a_barrier(void)
{
    repeat(free_after_arriving);
}

static int destroy_cond(void)
{
    return pthread_cond_destroy(cond);
}

static void destroying_a_condvar_waits_for_its_waiters(void)
{
    struct task *waiter = start_blocked(pass);
    struct task *destroyer = start_blocked(destroy_cond);

    release();
    OK(finish(destroyer));
    discard(cond);
    OK(finish(waiter));
}

static int is_waiting;

static int time_out(void)
{
    const struct timespec time = time_after(variant_clock(), 2 * MILLISECOND);

    OK(lock());
    count_up(&is_waiting);
    EXPECT(ETIMEDOUT, block_until(variant_clock(), &time));
    return unlock();
}

static void a_condvar_may_be_freed_under_a_waiter_that_times_out(void)
{
    struct task *waiter = start(time_out);

    await_count(&is_waiting, 1);
    OK(lock());
    OK(destroy_cond());
    discard(cond);
    OK(unlock());
    OK(finish(waiter));
}

/* Destructors that run in the wrong order do this. */
static void a_destroyed_condvar_still_works(void)
{
    OK(destroy_cond());
    OK(destroy_cond());
    check_blocks_until_released();
}

static void the_smallest_stack_is_enough(void)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    const size_t size = (size_t)PTHREAD_STACK_MIN;
    char *guard = map_memory(page + size, MAP_PRIVATE);

    discard(guard);
    obstruct();

    struct task *waiter = start_on_stack(pass, guard + page, size);
    await_blocked(waiter);
    release();
    OK(finish(waiter));
}

int main(int argc, char **argv)
{
    const unsigned waits = ON_ANYTHING | ORDINARY;

    ADD(an_idle_object_may_be_moved, waits | NORMAL | RECURSIVE);
    ADD(a_copy_of_a_free_mutex_is_another_mutex, ALL_TYPES | ORDINARY);
#ifdef __x86_64__
    ADD(four_byte_alignment_is_enough, waits);
#endif
    ADD(the_thread_that_is_released_may_free_the_object, waits | ALL_SHARING);
    ADD(a_condvar_may_be_freed_right_after_a_broadcast, ON_COND | ORDINARY | ROBUST | ALL_SHARING);
    ADD(the_last_to_arrive_may_free_a_barrier, ON_BARRIER | ALL_SHARING);
    ADD(destroying_a_condvar_waits_for_its_waiters, ON_COND | ALL_SHARING);
    ADD(a_condvar_may_be_freed_under_a_waiter_that_times_out, ON_COND | TIMED | ALL_SHARING);
    ADD(a_destroyed_condvar_still_works, ON_COND | ALL_SHARING | UNTIMED | TIMED_MONOTONIC);
    ADD(the_smallest_stack_is_enough, waits | ALL_SHARING);
    return run_cases(argc, argv);
}
