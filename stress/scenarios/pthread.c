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

/* The first prefers readers, who may therefore lock it again, and the second prefers writers. */
static pthread_rwlock_t rwlocks[] = {PTHREAD_RWLOCK_INITIALIZER,
                                     PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP};
static struct guarded written[COUNT_OF(rwlocks)];

/* An unlock by another thread changes how every rwlock works for good, so those come late. */
static bool may_transfer;

static const struct mode {
    int (*lock)(pthread_rwlock_t *);
    int (*trylock)(pthread_rwlock_t *);
    int (*clocklock)(pthread_rwlock_t *, clockid_t, const struct timespec *);
} reading = {sync_pthread_rwlock_rdlock, sync_pthread_rwlock_tryrdlock,
             sync_pthread_rwlock_clockrdlock},
  writing = {sync_pthread_rwlock_wrlock, sync_pthread_rwlock_trywrlock,
             sync_pthread_rwlock_clockwrlock};

static bool take_rwlock(struct worker *worker, pthread_rwlock_t *rwlock, const struct mode *mode)
{
    const uint32_t draw = roll(worker, 8);

    if (draw > 2) {
        REQUIRE(mode->lock(rwlock) == 0, "an rwlock was refused");
        return true;
    }

    const clockid_t clock = draw == 1 ? CLOCK_REALTIME : CLOCK_MONOTONIC;
    const sync_deadline_t deadline = soon(worker);
    const struct timespec time = time_on(clock, deadline);
    const int error = draw == 0 ? mode->trylock(rwlock) : mode->clocklock(rwlock, clock, &time);

    REQUIRE(!error || error == (draw == 0 ? EBUSY : ETIMEDOUT), "an rwlock failed with %d", error);
    if (error == ETIMEDOUT)
        require_passed(deadline);
    return !error;
}

static void *unlock_rwlock(void *rwlock)
{
    REQUIRE(sync_pthread_rwlock_unlock(rwlock) == 0, "an rwlock did not know that it was held");
    return NULL;
}

static void read_guarded(struct worker *worker, size_t which)
{
    const uint64_t visits = written[which].visits;

    dawdle(worker);
    if (which == 0 && roll(worker, 2)) {
        REQUIRE(take_rwlock(worker, rwlocks, &reading), "a reader could not take its lock again");
        dawdle(worker);
        (void)unlock_rwlock(rwlocks);
    }
    REQUIRE(!written[which].occupied && written[which].visits == visits,
            "a writer got in beside a reader");
}

static void read_or_write(struct worker *worker)
{
    const size_t which = roll(worker, COUNT_OF(rwlocks));
    const bool writes = roll(worker, 8) == 0;

    if (!take_rwlock(worker, &rwlocks[which], writes ? &writing : &reading))
        return;
    if (writes)
        visit(worker, &written[which]);
    else
        read_guarded(worker, which);
    if (may_transfer && !writes && roll(worker, 256) == 0)
        join_thread(start_thread(unlock_rwlock, &rwlocks[which]));
    else
        (void)unlock_rwlock(&rwlocks[which]);
}

void stress_pthread_rwlock(const struct trial *trial)
{
    struct trial half = *trial;

    half.duration /= 2;

    uint64_t made = run_workers(&half, NULL, read_or_write, NULL);
    may_transfer = true;
    made += run_workers(&half, NULL, read_or_write, NULL);
    require_visits(sum_visits(written, COUNT_OF(written)), made);
}
