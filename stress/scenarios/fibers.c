/*
 * Each step starts fibers on two schedulers, which share objects with each other and with the
 * worker thread. They yield while they hold them, and so move between threads.
 */
#include "examples/fibers/scheduler.h"
#include "stress/stress.h"

enum {
    FIBERS = 6,
    ROUNDS = 10,
    PERMITS = 2,
    STACK_SIZE = 256 << 10,
};

/* The counts that are not atomic are ordinary data, each under the lock before it. */
struct shared {
    sync_microlock_t lock;
    sync_condvar_t turn_passed;
    unsigned locked, turn;
    sync_mutex_t mutex;
    unsigned owned;
    sync_rwlock_t rwlock;
    unsigned written;
    sync_semaphore_t permits;
    atomic_uint admitted, increments;
    sync_once_t once;
    unsigned runs;
    sync_barrier_t barrier;
    sync_latch_t unfinished;
};

static void increment_slowly(struct worker *worker, unsigned *count)
{
    struct shared *shared = worker->shared;
    const unsigned before = *count;

    if (roll(worker, 2))
        fiber_yield();
    *count = before + 1;
    atomic_fetch_add_explicit(&shared->increments, 1, memory_order_relaxed);
}

/* Many of these pass while the wake is on its way. */
static sync_deadline_t some_deadline(struct worker *worker)
{
    return roll(worker, 2) ? sync_deadline_never() : sync_deadline_after(roll(worker, 100000));
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void use_locks(struct worker *worker, struct shared *shared)
{
    if (sync_microlock_lock_until(&shared->lock, some_deadline(worker))) {
        increment_slowly(worker, &shared->locked);
        (roll(worker, 4) ? sync_microlock_unlock : sync_microlock_unlock_fair)(&shared->lock);
    }
    REQUIRE(!sync_mutex_is_held_by_caller(&shared->mutex), "another's mutex is taken for ours");
    if (sync_mutex_lock_recursive_until(&shared->mutex, some_deadline(worker))) {
        increment_slowly(worker, &shared->owned);
        REQUIRE(sync_mutex_trylock_recursive(&shared->mutex), "the holder cannot lock again");
        sync_mutex_unlock(&shared->mutex);
        sync_mutex_unlock(&shared->mutex);
    }
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void use_rwlock(struct worker *worker, struct shared *shared)
{
    if (roll(worker, 3) == 0) {
        if (sync_rwlock_write_lock_until(&shared->rwlock, some_deadline(worker))) {
            increment_slowly(worker, &shared->written);
            sync_rwlock_write_unlock(&shared->rwlock);
        }
    } else if (sync_rwlock_read_lock_until(&shared->rwlock, some_deadline(worker))) {
        const unsigned before = shared->written;

        fiber_yield();
        sync_rwlock_read_lock_recursive(&shared->rwlock);
        sync_rwlock_read_unlock(&shared->rwlock);
        REQUIRE(shared->written == before, "a writer got in beside a reader");
        sync_rwlock_read_unlock(&shared->rwlock);
    }
}

static void use_semaphore(struct worker *worker, struct shared *shared)
{
    if (!sync_semaphore_acquire_until(&shared->permits, some_deadline(worker)))
        return;
    REQUIRE(atomic_fetch_add_explicit(&shared->admitted, 1, memory_order_relaxed) < PERMITS,
            "the semaphore admitted too many");
    fiber_yield();
    atomic_fetch_sub_explicit(&shared->admitted, 1, memory_order_relaxed);
    (void)sync_semaphore_release(&shared->permits, 1);
}

static void take_turn(struct worker *worker, struct shared *shared)
{
    sync_microlock_lock(&shared->lock);
    while (shared->turn != (unsigned)worker->index)
        (void)sync_condvar_wait_until(&shared->turn_passed, &shared->lock, some_deadline(worker));
    shared->turn++;
    sync_condvar_broadcast(&shared->turn_passed);
    sync_microlock_unlock(&shared->lock);
}

static bool run_once(void *worker)
{
    increment_slowly(worker, &((struct shared *)((struct worker *)worker)->shared)->runs);
    return true;
}

static void play(void *argument)
{
    struct worker *worker = argument;
    struct shared *shared = worker->shared;

    (void)sync_once(&shared->once, run_once, worker);
    for (unsigned round = 0; round < ROUNDS; round++) {
        use_locks(worker, shared);
        use_rwlock(worker, shared);
        use_semaphore(worker, shared);
    }
    (void)sync_barrier_wait(&shared->barrier);
    take_turn(worker, shared);
    sync_latch_count_down(&shared->unfinished, 1);
}

static void fibers_step(struct worker *worker)
{
    struct scheduler **schedulers = worker->shared;
    struct shared shared = {.permits = SYNC_SEMAPHORE_INIT(PERMITS),
                            .barrier = SYNC_BARRIER_INIT(FIBERS + 1),
                            .unfinished = SYNC_LATCH_INIT(FIBERS + 1)};
    struct worker players[FIBERS + 1];

    for (int i = 0; i <= FIBERS; i++)
        players[i] = (struct worker){worker->trial, &shared, i, next_random(&worker->random), 0};
    for (int i = 0; i < FIBERS; i++)
        scheduler_spawn(schedulers[roll(worker, 2)], play, &players[i]);
    play(&players[FIBERS]);
    sync_latch_wait(&shared.unfinished);
    REQUIRE(shared.runs == 1, "the once ran %u times", shared.runs);
    REQUIRE(shared.locked + shared.owned + shared.written + shared.runs == shared.increments,
            "an increment was lost");
}

void stress_fibers(const struct trial *trial)
{
    struct scheduler *schedulers[] = {scheduler_start(1, STACK_SIZE),
                                      scheduler_start(3, STACK_SIZE)};

    (void)run_workers(trial, schedulers, fibers_step, NULL);
    scheduler_finish(schedulers[0]);
    scheduler_finish(schedulers[1]);
}
