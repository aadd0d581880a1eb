/* Every kind of wait, with park hooks that block, and with observers that come and go. */
#include "stress/stress.h"

static struct room room;

static void mixed_step(struct worker *worker)
{
    static step_t *const steps[] = {room_step, condvar_step, rwlock_step, semaphore_step,
                                    wait_any_step};

    steps[roll(worker, COUNT_OF(steps))](worker);
}

/* As in an interpreter: a worker runs only with this, and so must drop it to sleep. */
static sync_semaphore_t running = SYNC_SEMAPHORE_INIT(2);
static _Thread_local struct worker *hooked_worker;
static _Thread_local bool is_asleep;

static void *stop_running(void *unused, sync_park_key_t key)
{
    (void)unused, (void)key;
    REQUIRE(!is_asleep, "before_sleep ran twice in a row");
    if (!hooked_worker)
        return NULL;
    is_asleep = true;
    sync_semaphore_release(&running, 1);
    dawdle(hooked_worker);
    return hooked_worker;
}

static void resume_running(void *unused, void *worker)
{
    (void)unused;
    if (!worker)
        return;
    REQUIRE(is_asleep && worker == hooked_worker, "after_wake ran without its before_sleep");
    /* Long enough for a lease to be revoked. */
    if (roll(worker, 32) == 0)
        sleep_ns(2 * MILLISECOND);
    sync_semaphore_acquire(&running);
    is_asleep = false;
}

/* Without the hooks, this deadlocks with the workers who wait for the other lock. */
static void stop_running_in_room(struct worker *worker)
{
    acquire(worker, &room.lock);
    hooked_worker = NULL;
    sync_semaphore_release(&running, 1);
    sleep_ns(roll(worker, 100) * MICROSECOND);
    sync_semaphore_acquire(&running);
    release(worker, &room.lock);
}

static void hooked_step(struct worker *worker)
{
    sync_semaphore_acquire(&running);
    hooked_worker = worker;
    (roll(worker, 16) ? mixed_step : stop_running_in_room)(worker);
    REQUIRE(!is_asleep, "a wait returned without after_wake");
    hooked_worker = NULL;
    sync_semaphore_release(&running, 1);
}

void stress_hooks(const struct trial *trial)
{
    static const sync_park_hooks_t hooks = {stop_running, resume_running, NULL};

    REQUIRE(sync_park_hooks_add(&hooks), "the hooks were refused");
    (void)run_workers(trial, &room, hooked_step, NULL);
}

static _Thread_local const volatile void *awaited;

static void check_pairing(void *unused, const sync_observer_event_t *event)
{
    (void)unused;
    if (event->type == SYNC_OBSERVED_WAIT_BEGAN) {
        REQUIRE(!awaited, "a wait began inside another");
        awaited = event->key.address;
    } else if (event->type == SYNC_OBSERVED_WAIT_ENDED) {
        REQUIRE(awaited == event->key.address, "a wait ended that had not begun");
        awaited = NULL;
    }
}

struct tally {
    sync_microlock_t lock;
    volatile bool subscribed;
    uint64_t events;
};

static void count_event(void *context, const sync_observer_event_t *event)
{
    struct tally *tally = context;

    (void)event;
    SYNC_MICROLOCK_GUARD(&tally->lock);
    REQUIRE(tally->subscribed, "an observer was called after its removal");
    tally->events++;
}

static void subscribe_briefly(struct worker *worker, const pthread_t *workers)
{
    static struct tally tally;
    const sync_observer_t observer = {count_event, &tally};

    (void)workers;
    tally.subscribed = true;
    REQUIRE(sync_observer_add(&observer), "an observer was refused");
    (void)sync_name_set(&room.lock, roll(worker, 2) ? "room" : NULL);
    sleep_ns(roll(worker, 500) * MICROSECOND);
    REQUIRE(sync_observer_remove(&observer), "an observer was not found");
    tally.subscribed = false;
}

static void observed_step(struct worker *worker)
{
    mixed_step(worker);
    REQUIRE(!awaited, "a wait returned without ending");
}

void stress_observers(const struct trial *trial)
{
    static const sync_observer_t observer = {check_pairing, NULL};

    REQUIRE(sync_observer_add(&observer), "the observer was refused");
    (void)run_workers(trial, &room, observed_step, subscribe_briefly);
}
