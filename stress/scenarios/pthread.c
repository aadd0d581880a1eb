/* libsync-pthread's semaphore and rwlock, with every call that takes them. */
#include <errno.h>

#include "pthread/calls.h"
#include "stress/stress.h"

enum {
    PERMITS = 2
};

static sem_t semaphore;

/* It is atomic because TSan cannot see the order that glibc's own sem_wait gives. */
static atomic_int permit_holders;

static bool take_permit(struct worker *worker)
{
    const uint32_t draw = roll(worker, 3);

    if (draw == 0)
        return sync_pthread_sem_wait(&semaphore) == 0;

    const sync_deadline_t deadline = soon(worker);
    const struct timespec time = time_on(draw == 1 ? CLOCK_REALTIME : CLOCK_MONOTONIC, deadline);
    if ((draw == 1 ? sync_pthread_sem_timedwait(&semaphore, &time)
                   : sync_pthread_sem_clockwait(&semaphore, CLOCK_MONOTONIC, &time)) == 0)
        return true;
    REQUIRE(errno == ETIMEDOUT, "a semaphore wait failed with errno %d", errno);
    require_passed(deadline);
    return false;
}

static void permit_step(struct worker *worker)
{
    if (!take_permit(worker))
        return;
    REQUIRE(atomic_fetch_add_explicit(&permit_holders, 1, memory_order_relaxed) < PERMITS,
            "a permit was doubled");
    dawdle(worker);
    atomic_fetch_sub_explicit(&permit_holders, 1, memory_order_relaxed);
    sem_post(&semaphore);
}

void stress_pthread_semaphore(const struct trial *trial)
{
    int value = 0;

    sem_init(&semaphore, 0, PERMITS);
    (void)run_workers(trial, NULL, permit_step, NULL);
    REQUIRE(sem_getvalue(&semaphore, &value) == 0 && value == PERMITS, "%d permits are left",
            value);
}
