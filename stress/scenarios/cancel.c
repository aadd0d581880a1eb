/* Cancellation in libsync-pthread's waits. */
#include <errno.h>
#include <stdlib.h>

#include "pthread/calls.h"
#include "stress/stress.h"

struct mailbox {
    bool uses_semaphore;
    bool has_deadline;
    sem_t semaphore;
    pthread_mutex_t mutex; /* error-checking, so that an unlock shows whether it was held */
    pthread_cond_t cond;
    unsigned tokens;
    atomic_uint arrived;
    atomic_bool is_victims; /* whether the thread that is cancelled has taken a token */
};

static void unlock_mailbox(void *argument)
{
    struct mailbox *mailbox = argument;

    REQUIRE(sync_pthread_mutex_unlock(&mailbox->mutex) == 0, "a wait ended without its mutex");
}

static void take_under_mutex(struct mailbox *mailbox, const struct timespec *time)
{
    (void)sync_pthread_mutex_lock(&mailbox->mutex);
    pthread_cleanup_push(unlock_mailbox, mailbox);
    while (mailbox->tokens == 0) {
        (void)(time ? sync_pthread_cond_timedwait(&mailbox->cond, &mailbox->mutex, time)
                    : sync_pthread_cond_wait(&mailbox->cond, &mailbox->mutex));
    }
    mailbox->tokens--;
    pthread_cleanup_pop(true);
}

static void *take_token(void *argument)
{
    static const struct timespec far = {INT64_C(1) << 33, 0};
    struct mailbox *mailbox = argument;

    atomic_fetch_add_explicit(&mailbox->arrived, 1, memory_order_relaxed);
    if (!mailbox->uses_semaphore)
        take_under_mutex(mailbox, mailbox->has_deadline ? &far : NULL);
    else if ((mailbox->has_deadline ? sync_pthread_sem_timedwait(&mailbox->semaphore, &far)
                                    : sync_pthread_sem_wait(&mailbox->semaphore)) != 0)
        fail("a semaphore wait failed with errno %d", errno);
    return NULL;
}

static void *be_victim(void *argument)
{
    struct mailbox *mailbox = argument;

    (void)take_token(mailbox);
    atomic_store_explicit(&mailbox->is_victims, true, memory_order_relaxed);
    return NULL;
}

static void post_token(struct worker *worker, struct mailbox *mailbox)
{
    const bool signals_early = roll(worker, 2);

    if (mailbox->uses_semaphore) {
        sem_post(&mailbox->semaphore);
        return;
    }
    (void)sync_pthread_mutex_lock(&mailbox->mutex);
    mailbox->tokens++;
    if (signals_early)
        (void)sync_pthread_cond_signal(&mailbox->cond);
    dawdle(worker);
    unlock_mailbox(mailbox);
    if (!signals_early)
        (void)sync_pthread_cond_signal(&mailbox->cond);
}

/*
 * Two threads wait for one token, and one of them is cancelled just as it is posted. If that thread
 * swallows the wake, the other hangs.
 */
static void race_with_post(struct worker *worker)
{
    struct mailbox *mailbox = allocate(1, sizeof *mailbox);
    const bool cancels_first = roll(worker, 2);

    *mailbox = (struct mailbox){roll(worker, 4) == 0, roll(worker, 2),
                                .mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP};
    sem_init(&mailbox->semaphore, 0, 0);

    const pthread_t victim = start_thread(be_victim, mailbox);
    const pthread_t survivor = start_thread(take_token, mailbox);
    while (atomic_load_explicit(&mailbox->arrived, memory_order_relaxed) < 2)
        sleep_ns(roll(worker, 50) * MICROSECOND);
    if (cancels_first)
        pthread_cancel(victim);
    post_token(worker, mailbox);
    if (!cancels_first)
        pthread_cancel(victim);
    join_thread(victim);

    /* The victim may have taken the token before the cancellation reached it. */
    if (atomic_load_explicit(&mailbox->is_victims, memory_order_relaxed))
        post_token(worker, mailbox);
    /* A semaphore's sleep is glibc's, which keeps the token but does not pass the wake on. */
    else if (sem_trywait(&mailbox->semaphore) == 0)
        sem_post(&mailbox->semaphore);
    join_thread(survivor);
    REQUIRE(mailbox->tokens == 0 && sem_trywait(&mailbox->semaphore) != 0, "a token was doubled");
    REQUIRE(sync_pthread_cond_destroy(&mailbox->cond) == 0 &&
                sync_pthread_mutex_destroy(&mailbox->mutex) == 0,
            "a cancelled thread left its mutex locked");
    sem_destroy(&mailbox->semaphore);
    free(mailbox);
}

/* Waits that are no cancellation points. The worker holds the locks, and skips the barrier. */
enum obstacle {
    HELD_MUTEX,
    WRITTEN_RWLOCK,
    READ_RWLOCK,
    BARRIER_OF_TWO,
    OBSTACLE_COUNT,
};

struct obstacles {
    enum obstacle chosen;
    pthread_mutex_t mutex;
    pthread_rwlock_t rwlock;
    pthread_barrier_t barrier;
};

static void *block_cancellably(void *argument)
{
    struct obstacles *obstacles = argument;

    /* NOLINTNEXTLINE(cert-pos47-c,concurrency-thread-canceltype-asynchronous) */
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    if (obstacles->chosen == HELD_MUTEX)
        (void)sync_pthread_mutex_lock(&obstacles->mutex);
    else if (obstacles->chosen == WRITTEN_RWLOCK)
        (void)sync_pthread_rwlock_rdlock(&obstacles->rwlock);
    else if (obstacles->chosen == READ_RWLOCK)
        (void)sync_pthread_rwlock_wrlock(&obstacles->rwlock);
    else
        (void)sync_pthread_barrier_wait(&obstacles->barrier);
    fail("a wait that could not end has returned");
}

static bool is_parked(const struct trial *trial, pthread_t thread)
{
    const size_t room = 3 * (size_t)trial->threads;
    sync_parked_thread_t *parked = allocate(room, sizeof *parked);
    const size_t count = sync_parkinglot_list(parked, room);
    bool is_found = false;

    for (size_t i = 0; i < count && i < room; i++)
        is_found |= pthread_equal(parked[i].thread, thread) != 0;
    free(parked);
    return is_found;
}

/* It waits until the thread is parked, since a sanitizer's own code must not be cancelled. */
static void cancel_asynchronously(struct worker *worker)
{
    struct obstacles obstacles = {(enum obstacle)roll(worker, OBSTACLE_COUNT),
                                  .mutex = PTHREAD_MUTEX_INITIALIZER,
                                  .rwlock = PTHREAD_RWLOCK_INITIALIZER};

    (void)sync_pthread_barrier_init(&obstacles.barrier, NULL, 2);
    pthread_mutex_type.lock(&obstacles.mutex);
    (void)(obstacles.chosen == READ_RWLOCK ? sync_pthread_rwlock_rdlock
                                           : sync_pthread_rwlock_wrlock)(&obstacles.rwlock);

    const pthread_t victim = start_thread(block_cancellably, &obstacles);
    while (!is_parked(worker->trial, victim))
        sleep_ns(50 * MICROSECOND);
    pthread_cancel(victim);
    join_thread(victim);
    pthread_mutex_type.unlock(&obstacles.mutex);
    (void)sync_pthread_rwlock_unlock(&obstacles.rwlock);
    REQUIRE(sync_pthread_mutex_destroy(&obstacles.mutex) == 0 &&
                sync_pthread_rwlock_trywrlock(&obstacles.rwlock) == 0,
            "a lock went to a cancelled thread");
    (void)sync_pthread_rwlock_unlock(&obstacles.rwlock);
}

static void cancel_step(struct worker *worker)
{
    (roll(worker, 32) ? race_with_post : cancel_asynchronously)(worker);
}

void stress_pthread_cancel(const struct trial *trial)
{
    (void)run_workers(trial, NULL, cancel_step, NULL);
}
