/* Every mode of the rwlock, and every way between them. */
#include "stress/stress.h"

struct guarded_rwlock {
    sync_rwlock_t lock;
    struct guarded written; /* by writers */
    struct guarded owned;   /* by writers and upgradable holders */
};

static struct guarded_rwlock rwlocks[2];

/* Returns the version that it saw throughout. */
static uint64_t look(struct worker *worker, const struct guarded_rwlock *object)
{
    const uint64_t version = object->written.visits;

    REQUIRE(!object->written.occupied, "a reader got in beside a writer");
    dawdle(worker);
    REQUIRE(!object->written.occupied && object->written.visits == version,
            "a writer got in beside a reader");
    return version;
}

/* Takes the lock by a random one of a mode's three calls. It can fail. */
#define TAKE(mode, worker, rwlock) \
    take(worker, rwlock, sync_rwlock_##mode##_trylock, sync_rwlock_##mode##_lock_until)

static bool take(struct worker *worker, sync_rwlock_t *lock, bool (*try_call)(sync_rwlock_t *),
                 bool (*timed_call)(sync_rwlock_t *, sync_deadline_t))
{
    const sync_deadline_t deadline = maybe_soon(worker);

    if ((roll(worker, 4) == 0 && try_call(lock)) || timed_call(lock, deadline))
        return true;
    require_passed(deadline);
    return false;
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void write_and_leave(struct worker *worker,
                                                           struct guarded_rwlock *object)
{
    visit(worker, &object->owned);
    visit(worker, &object->written);
    if (roll(worker, 2)) {
        sync_rwlock_write_unlock(&object->lock);
        return;
    }

    const uint64_t version = object->written.visits;
    sync_rwlock_downgrade(&object->lock);
    REQUIRE(look(worker, object) == version, "a writer got in during a downgrade");
    sync_rwlock_read_unlock(&object->lock);
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void upgrade_or_leave(struct worker *worker,
                                                            struct guarded_rwlock *object)
{
    const uint64_t version = look(worker, object);

    visit(worker, &object->owned);
    if (roll(worker, 4) == 0 ||
        !take(worker, &object->lock, sync_rwlock_tryupgrade, sync_rwlock_upgrade_until)) {
        sync_rwlock_upgradable_unlock(&object->lock);
        return;
    }
    REQUIRE(object->written.visits == version, "a writer got in during an upgrade");
    write_and_leave(worker, object);
}

/* The second hold outlasts the shard entry, which the first unlock clears. */
static SYNC_NO_THREAD_SAFETY_ANALYSIS void read_twice_and_leave(struct worker *worker,
                                                                struct guarded_rwlock *object)
{
    const uint64_t version = look(worker, object);

    if (roll(worker, 2))
        sync_rwlock_read_lock_recursive(&object->lock);
    else
        REQUIRE(sync_rwlock_read_trylock_recursive(&object->lock), "a reader could not read again");
    sync_rwlock_read_unlock(&object->lock);
    REQUIRE(look(worker, object) == version, "a writer got in between two read holds");
    sync_rwlock_read_unlock(&object->lock);
}

SYNC_NO_THREAD_SAFETY_ANALYSIS void rwlock_step(struct worker *worker)
{
    struct guarded_rwlock *object = &rwlocks[roll(worker, COUNT_OF(rwlocks))];
    const uint32_t draw = roll(worker, 8);

    if (draw == 0) {
        if (TAKE(write, worker, &object->lock))
            write_and_leave(worker, object);
    } else if (draw == 1) {
        if (TAKE(upgradable, worker, &object->lock))
            upgrade_or_leave(worker, object);
    } else if (draw == 2) {
        if (take(worker, &object->lock, sync_rwlock_read_trylock_recursive,
                 sync_rwlock_read_lock_recursive_until))
            read_twice_and_leave(worker, object);
    } else if (TAKE(read, worker, &object->lock)) {
        (void)look(worker, object);
        sync_rwlock_read_unlock(&object->lock);
    }
}

void stress_rwlock(const struct trial *trial)
{
    const uint64_t made = run_workers(trial, NULL, rwlock_step, NULL);
    uint64_t kept = 0;

    for (size_t i = 0; i < COUNT_OF(rwlocks); i++) {
        kept += rwlocks[i].written.visits + rwlocks[i].owned.visits;
        if (!sync_rwlock_write_trylock(&rwlocks[i].lock))
            fail("a lock that nobody holds is not free");
        sync_rwlock_write_unlock(&rwlocks[i].lock);
    }
    require_visits(kept, made);
}

static void hold_for(sync_rwlock_t *lock, bool write, int64_t duration)
{
    if (write) {
        sync_rwlock_write_lock(lock);
        sleep_ns(duration);
        sync_rwlock_write_unlock(lock);
    } else {
        sync_rwlock_read_lock(lock);
        sleep_ns(duration);
        sync_rwlock_read_unlock(lock);
    }
}

/*
 * The other workers keep the lock held in one mode until worker 0 has had it in the other, so
 * starving that worker is a hang. They read lock 0. Lock 1 has one writer, since several would
 * leave it open as they changed turns.
 */
static void starvation_step(struct worker *worker)
{
    static atomic_int wanted = -1;

    if (worker->index == 0) {
        const int turn = (int)(worker->count++ % 1024);

        atomic_store_explicit(&wanted, turn, memory_order_relaxed);
        sleep_ns(MILLISECOND);
        hold_for(&rwlocks[turn % 2].lock, turn % 2 == 0, 0);
        atomic_store_explicit(&wanted, -1, memory_order_relaxed);
    }

    const int turn = atomic_load_explicit(&wanted, memory_order_relaxed);
    while (turn >= 0 && (turn % 2 == 0 || worker->index == 1) &&
           atomic_load_explicit(&wanted, memory_order_relaxed) == turn)
        hold_for(&rwlocks[turn % 2].lock, turn % 2 == 1, 200 * MICROSECOND);
    sleep_ns(50 * MICROSECOND);
}

void stress_rwlock_starvation(const struct trial *trial)
{
    (void)run_workers(trial, NULL, starvation_step, NULL);
}
