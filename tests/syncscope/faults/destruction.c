/* Objects that are used after they are destroyed, or destroyed while they are in use. */
#include <errno.h>
#include <threads.h>

#include "faults.h"

NAMED void destroy_first(void)
{
    pthread_mutex_destroy(&first);
}

NAMED void lock_destroyed(void)
{
    nest(&first, &second);
    destroy_first();
    if (pthread_mutex_lock(&first) != EINVAL || pthread_mutex_unlock(&first) != EINVAL)
        abort();
}

static void try_destroyed_c11(void)
{
    mtx_t mutex;

    (void)mtx_init(&mutex, mtx_plain);
    mtx_destroy(&mutex);
    (void)mtx_trylock(&mutex);
}

static void wait_with_destroyed(void)
{
    destroy_first();
    pthread_cond_wait(&condvar, &first);
}

static void destroy_and_renew(void)
{
    destroy_first();
    first = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    nest(&first, &second);
}

static pthread_cond_t *awaited = &condvar;
static int waiters;

/* The wait times out, so the thread that destroys the condvar does not hang. */
static void wait_for_a_while(void)
{
    lock(&first);
    waiters++;
    pthread_cond_clockwait(awaited, &first, CLOCK_REALTIME, &(struct timespec){time(NULL) + 3, 0});
    unlock(&first);
}

/* Returns with the mutex held. */
static void start_waiters(pthread_t *threads, int count)
{
    for (int i = 0; i < count; i++)
        threads[i] = spawn("waiter", wait_for_a_while);
    for (lock(&first); waiters < count; lock(&first))
        unlock(&first);
    waiters = 0;
}

static void destroy_after_too_few_signals(void)
{
    pthread_t threads[2];

    start_waiters(threads, 2);
    pthread_cond_signal(&condvar);
    pthread_cond_destroy(&condvar);
}

/*
 * POSIX allows a condvar to be destroyed once its waiters are woken, though they have not returned.
 */
static void destroy_after_waking_all(void)
{
    for (int round = 0; round < 20; round++) {
        pthread_t threads[2];

        pthread_cond_init(&condvar, NULL);
        start_waiters(threads, 2);
        for (int i = 0; i <= round % 2; i++)
            (round % 2 ? pthread_cond_signal : pthread_cond_broadcast)(&condvar);
        pthread_cond_destroy(&condvar);
        unlock(&first);
        for (int i = 0; i < 2; i++)
            join_thread(threads[i]);
    }
}

static void destroy_after_cancel(void)
{
    pthread_t thread;

    start_waiters(&thread, 1);
    pthread_cancel(thread);
    pthread_cond_destroy(&condvar);
}

static void free_awaited(void)
{
    pthread_t thread;

    awaited = allocate(1, sizeof(pthread_cond_t));
    start_waiters(&thread, 1);
    free(awaited);
}

static pthread_barrier_t barrier;
static _Atomic pid_t waiter_id;

static void wait_at_barrier(void)
{
    waiter_id = gettid();
    pthread_barrier_wait(&barrier);
}

static void destroy_barrier(void)
{
    pthread_barrier_destroy(&barrier);
}

static void start_barrier_waiter(void)
{
    pthread_barrier_init(&barrier, NULL, 2);
    spawn("waiter", wait_at_barrier);
    while (!waiter_id)
        sched_yield();
    await_sleep(waiter_id);
}

static void destroy_barrier_while_busy(void)
{
    start_barrier_waiter();
    spawn("destroyer", destroy_barrier);
    linger();
}

static void destroy_barrier_and_hang(void)
{
    start_barrier_waiter();
    destroy_barrier();
}

static void destroy_barrier_after_round(void)
{
    for (int round = 0; round < 100; round++) {
        pthread_barrier_init(&barrier, NULL, 2);

        const pthread_t waiter = spawn("waiter", wait_at_barrier);
        pthread_barrier_wait(&barrier);
        destroy_barrier();
        join_thread(waiter);
    }
}

const struct fault destruction_faults[] = {
    {"lock-destroyed", "use-after-destroy", lock_destroyed},
    {"try-destroyed-c11", "use-after-destroy", try_destroyed_c11},
    {"wait-with-destroyed", "use-after-destroy", wait_with_destroyed},
    {"destroy-and-renew", "clean", destroy_and_renew},
    {"destroy-after-too-few-signals", "destroy-held", destroy_after_too_few_signals},
    {"destroy-after-waking-all", "clean", destroy_after_waking_all},
    {"destroy-after-cancel", "clean", destroy_after_cancel},
    {"free-awaited", "destroy-held", free_awaited},
    {"destroy-barrier-while-busy", "destroy-held", destroy_barrier_while_busy},
    {"destroy-barrier-and-hang", "stuck-wait", destroy_barrier_and_hang},
    {"destroy-barrier-after-round", "clean", destroy_barrier_after_round},
    {0},
};
