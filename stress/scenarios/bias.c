/* A mutex's bias: earned by streaks as in a real program, and outliving membarrier. */
#ifndef STRESS_MINIMAL
#include <errno.h>
#include <sys/syscall.h>
#endif

#include "stress/runner.h"
#include "support/sandbox.h"

enum {
    ROOMS = MAX_THREADS,
    STREAK_STEP = 4096, /* a streak goes on from one step to the next */
};

#define REVOCATION_TIME (50 * MICROSECOND)

static struct room rooms[ROOMS];
static atomic_uint revocations;

static uint64_t state_of(const struct room *room)
{
    return __atomic_load_n(&room->any.mutex.impl_state, __ATOMIC_RELAXED);
}

static bool is_biased_to_another(const struct room *room)
{
    const uint64_t state = state_of(room);

    return (state & SYNC_IMPL_MUTEX_BIASED) && !sync_impl_bias_is_callers(state);
}

static void require_room_visits(uint64_t made)
{
    uint64_t recorded = 0;

    for (size_t i = 0; i < ROOMS; i++)
        recorded += rooms[i].guarded.visits;
    require_visits(recorded, made);
}

/* A hold that a revoker has run into is drawn out, so that a revoker who misses it gets in. */
static void run_streak(struct worker *worker, struct room *room)
{
    const uint64_t being_revoked = SYNC_IMPL_MUTEX_BIASED | SYNC_IMPL_MUTEX_MARK;

    for (int i = 0; i < STREAK_STEP; i++, worker->count++) {
        SYNC_MUTEX_GUARD(&room->any.mutex);
        const uint64_t visits = room->guarded.visits;

        if ((state_of(room) & being_revoked) == being_revoked)
            work_for(REVOCATION_TIME);
        room->guarded.visits = visits + 1;
    }
}

/* How far each worker has moved from its first room. */
static atomic_uint moves[ROOMS];

static struct room *room_of(uint32_t index)
{
    return &rooms[(index + atomic_load_explicit(&moves[index], memory_order_relaxed)) % ROOMS];
}

/*
 * Each worker runs a streak in a room until another finds its mutex biased, and revokes that. It is
 * then moved on, because a mutex whose bias was short needs a far longer streak for the next.
 */
static void streak_step(struct worker *worker)
{
    const uint32_t threads = (uint32_t)worker->trial->threads;
    const uint32_t first = roll(worker, threads);

    run_streak(worker, room_of((uint32_t)worker->index));
    for (uint32_t i = 0; i < threads; i++) {
        const uint32_t other = (first + i) % threads;
        struct room *room = room_of(other);

        if (!is_biased_to_another(room))
            continue;

        SYNC_MUTEX_GUARD(&room->any.mutex);
        REQUIRE(!is_biased_to_another(room), "a mutex was taken, but its bias was not revoked");
        visit(worker, &room->guarded);
        atomic_fetch_add_explicit(&revocations, 1, memory_order_relaxed);
        atomic_fetch_add_explicit(&moves[other], threads, memory_order_relaxed);
        break;
    }
}

/* A run that was too short for any bias is repeated, so that a slow machine does not fail. */
void stress_bias(const struct trial *trial)
{
    const bool must_revoke = sync_membarrier_is_enabled();
    uint64_t made = 0;

    do
        made += run_workers(trial, NULL, streak_step, NULL);
    while (must_revoke && revocations == 0 &&
           made < (uint64_t)trial->threads * (uint64_t)core_count() * 100 * STREAK_STEP);
    require_room_visits(made);
    REQUIRE((revocations > 0) == must_revoke, "%u biases were revoked, with membarrier %s",
            revocations, must_revoke ? "on" : "off");
}

/* A worker mostly keeps to a few rooms, so most mutexes are biased at any moment, and some busy. */
static void wander_step(struct worker *worker)
{
    const uint32_t near_home = (uint32_t)worker->index + roll(worker, 2);
    struct room *room = &rooms[(roll(worker, 8) ? near_home : roll(worker, ROOMS)) % ROOMS];

    pass_through(worker, &room->lock, &room->guarded);
}

static void (*stop_membarrier)(const struct trial *trial);
static size_t membarriers_at_stop;

static void stop_midway(struct worker *worker, const pthread_t *workers)
{
    (void)workers;
    sleep_ns(stop_membarrier ? worker->trial->duration / 2 : MILLISECOND);
    if (!stop_membarrier || (sync_membarrier_is_enabled() && !has_granted_bias()))
        return;
    stop_membarrier(worker->trial);
    stop_membarrier = NULL;
    membarriers_at_stop = sync_membarrier_count();
}

static void run_until_after(const struct trial *trial, void (*stop)(const struct trial *))
{
    uint64_t made = 0;

    for (stop_membarrier = stop; stop_membarrier;)
        made += run_workers(trial, NULL, wander_step, stop_midway);
    require_room_visits(made);
}

static void disable(const struct trial *trial)
{
    (void)trial;
    sync_membarrier_disable();
}

void stress_bias_disabled(const struct trial *trial)
{
    run_until_after(trial, disable);
    REQUIRE(sync_membarrier_count() == membarriers_at_stop, "membarrier was called while disabled");
}

#ifndef STRESS_MINIMAL
static void deny(const struct trial *trial)
{
    sandbox_refuse(SYS_membarrier, trial->seed % 2 ? EPERM : ENOSYS);
}

void stress_bias_denied(const struct trial *trial)
{
    run_until_after(trial, deny);
}
#endif
