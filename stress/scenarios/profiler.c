/*
 * Stresses the profiler's trees, contention records and thread list, with the events that its
 * wrappers would send. Threads start, record and exit while the aggregate is updated, and in the
 * end every wait must be in it exactly once.
 */
#include <stdlib.h>

#include "agent/events.h"
#include "agent/profile/aggregate.h"
#include "agent/profile/release_filter.h"
#include "agent/registry.h"
#include "model/format.h"
#include "stress/stress.h"

enum {
    ROOMS = 3,
    SPARE_ADDRESSES = 1 << 14, /* more than there are chains, so records are reassigned */
    MOST_DEPTH = 60,           /* past the frames that are captured inline */
};

static struct room rooms[ROOMS];
static uint8_t spare[SPARE_ADDRESSES];
static _Atomic uint64_t waits_made;
static struct aggregate aggregate;

static void report_release(const void *address)
{
    if (release_watch(address))
        (void)event_releases(&(struct release){.object = {.address = address}});
}

static void contend(struct worker *worker)
{
    struct room *room = &rooms[roll(worker, ROOMS)];
    const struct lock_type *type = worker->trial->type;

    if (!type->trylock(&room->lock)) {
        const struct wait wait = {.object = {.address = &room->lock}};

        waits_made++;
        event_wait_begins(&wait, &wait);

        const bool taken = type->lock_until(&room->lock, maybe_soon(worker));
        event_wait_ends(&wait, taken ? WAIT_DONE : WAIT_GAVE_UP);
        if (!taken)
            return;
    }
    visit(worker, &room->guarded);
    report_release(&room->lock);
    type->unlock(&room->lock);
}

/* The thread's last wait gets no end event, like a wait that is cancelled. */
static void wait_briefly(struct worker *worker, bool is_last)
{
    const struct wait wait = {.object = {.address = &spare[roll(worker, SPARE_ADDRESSES)]}};

    waits_made++;
    event_wait_begins(&wait, &wait);
    if (is_last)
        return;
    report_release((const void *)wait.object.address);
    event_wait_ends(&wait, WAIT_DONE);
}

/* NOLINTBEGIN(misc-no-recursion) */
static void descend(struct worker *worker, uint32_t depth);

static __attribute__((noinline)) void step_down(struct worker *worker, uint32_t depth)
{
    descend(worker, depth - 1);
    __asm__ volatile("");
}

static __attribute__((noinline)) void descend(struct worker *worker, uint32_t depth)
{
    if (depth)
        step_down(worker, depth);
    else if (roll(worker, 4))
        contend(worker);
    else
        wait_briefly(worker, false);
    __asm__ volatile("");
}
/* NOLINTEND(misc-no-recursion) */

static void *live_briefly(void *worker)
{
    for (uint32_t left = roll(worker, 8); left > 0; left--)
        descend(worker, roll(worker, MOST_DEPTH / 2));
    wait_briefly(worker, true);
    return NULL;
}

static void profiler_step(struct worker *worker)
{
    if (roll(worker, 16) == 0)
        join_thread(start_thread(live_briefly, worker));
    else
        descend(worker, roll(worker, 4));
}

static struct metrics sum_samples(const struct profile *profile, enum role role)
{
    struct metrics sum = {0, 0};

    for (uint32_t i = 0; i < profile->samples.count; i++) {
        if (profile_sample(profile, i)->key.role == role)
            metrics_add(&sum, profile_sample(profile, i)->metrics);
    }
    return sum;
}

static void require_readable(const struct profile *profile)
{
    struct buffer bytes = {.size = 0};
    struct profile copy;

    profile_encode(profile, &bytes);
    REQUIRE(profile_init(&copy) && !bytes.failed, "out of memory");

    const char *fault = profile_decode(&copy, bytes.bytes, bytes.size);
    REQUIRE(!fault, "the aggregate is corrupt: %s", fault);
    profile_free(&copy);
    buffer_free(&bytes);
}

static void update_aggregate(struct worker *worker, const pthread_t *workers)
{
    struct guard guard;

    (void)workers;
    REQUIRE(guard_enter(&guard), "the guard was left held");
    REQUIRE(aggregate_update(&aggregate), "out of memory");
    guard_leave(&guard);
    REQUIRE(sum_samples(&aggregate.ended, ROLE_WAITER).count + aggregate.ongoing.unfinished <=
                waits_made,
            "the aggregate has more waits than were made");
    if (!worker || roll(worker, 16) == 0) {
        require_readable(&aggregate.ended);
        require_readable(&aggregate.ongoing);
    }
}

void stress_profiler(const struct trial *trial)
{
    uint64_t visits = 0;

    REQUIRE(registry_init(), "no pthread key is left");
    events_start();
    REQUIRE(aggregate_init(&aggregate, 1, "stress"), "out of memory");

    const uint64_t made = run_workers(trial, NULL, profiler_step, update_aggregate);
    update_aggregate(NULL, NULL);
    for (int i = 0; i < ROOMS; i++)
        visits += rooms[i].guarded.visits;
    require_visits(visits, made);

    const struct metrics waiters = sum_samples(&aggregate.ended, ROLE_WAITER);
    const struct metrics holders = sum_samples(&aggregate.ended, ROLE_HOLDER);
    REQUIRE(waiters.count == waits_made && !aggregate.ended.dropped &&
                !aggregate.ongoing.unfinished,
            "%llu waits were made, but %llu recorded", (unsigned long long)waits_made,
            (unsigned long long)waiters.count);
    REQUIRE(holders.count > 0 && holders.count <= waiters.count && holders.total <= waiters.total,
            "holders were charged %llu waits and %llu ns, of %llu and %llu",
            (unsigned long long)holders.count, (unsigned long long)holders.total,
            (unsigned long long)waiters.count, (unsigned long long)waiters.total);
}
