/*
 * A pool of resources under a lock. A lost signal is a hang, since no wait is repeated on a timer.
 */
#include "stress/stress.h"

static union any_lock pool_lock;
static union {
    pthread_cond_t pthread_cond;
    sync_condvar_t condvar;
} resource_freed;
static struct guarded resources[2];
static bool taken[COUNT_OF(resources)];

/* Returns -1 on timeout. It then checks no more, so a signal that a timeout consumed is lost. */
static int take_resource(const struct lock_type *type, sync_deadline_t deadline)
{
    type->lock(&pool_lock);
    while (taken[0] && taken[1]) {
        if (!type->wait_until(&resource_freed, &pool_lock, deadline)) {
            type->unlock(&pool_lock);
            return -1;
        }
    }

    const int resource = taken[0];
    taken[resource] = true;
    type->unlock(&pool_lock);
    return resource;
}

/* Signals or broadcasts, before or after the unlock. */
static void return_resource(struct worker *worker, int resource)
{
    const struct lock_type *type = worker->trial->type;
    const bool all = roll(worker, 4) == 0;
    const bool early = roll(worker, 2);

    type->lock(&pool_lock);
    taken[resource] = false;
    if (early)
        type->wake(&resource_freed, all);
    dawdle(worker);
    type->unlock(&pool_lock);
    if (!early)
        type->wake(&resource_freed, all);
}

void condvar_step(struct worker *worker)
{
    const sync_deadline_t deadline = maybe_soon(worker);
    const int resource = take_resource(worker->trial->type, deadline);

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
