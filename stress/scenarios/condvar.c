/*
 * A pool of resources under a lock. A lost signal is a hang, since no wait is repeated on a timer.
 */
#include "stress/stress.h"

static sync_microlock_t pool_lock;
static sync_condvar_t resource_freed;
static struct guarded resources[2];
static bool taken[COUNT_OF(resources)] SYNC_GUARDED_BY(pool_lock);

/* Returns -1 on timeout. It then checks no more, so a signal that a timeout consumed is lost. */
static int take_resource(sync_deadline_t deadline)
{
    SYNC_MICROLOCK_GUARD(&pool_lock);
    while (taken[0] && taken[1]) {
        if (!sync_condvar_wait_until(&resource_freed, &pool_lock, deadline))
            return -1;
    }

    const int resource = taken[0];
    taken[resource] = true;
    return resource;
}

/* Signals or broadcasts, before or after the unlock. */
static void return_resource(struct worker *worker, int resource)
{
    void (*announce)(sync_condvar_t *) =
        roll(worker, 4) ? sync_condvar_signal : sync_condvar_broadcast;
    const bool early = roll(worker, 2);

    sync_microlock_lock(&pool_lock);
    taken[resource] = false;
    if (early)
        announce(&resource_freed);
    dawdle(worker);
    sync_microlock_unlock(&pool_lock);
    if (!early)
        announce(&resource_freed);
}

void condvar_step(struct worker *worker)
{
    const sync_deadline_t deadline = maybe_soon(worker);
    const int resource = take_resource(deadline);

    if (resource < 0) {
        require_passed(deadline);
        return;
    }
    visit(worker, &resources[resource]);
    return_resource(worker, resource);
}

void stress_condvar(const struct trial *trial)
{
    const uint64_t made = run_workers(trial, NULL, condvar_step, NULL);

    require_visits(sum_visits(resources, COUNT_OF(resources)), made);
}
