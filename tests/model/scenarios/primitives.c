/* The condvar, rwlock, once, semaphore and latch. Each object is at x, but the condvar at z. */
#include "primitives/rwlock_shards.h"
#include "primitives/rwlock_transfer.h"
#include "scenarios.h"

#define CONDVAR ((sync_condvar_t *)z)
#define RWLOCK ((sync_rwlock_t *)x)
#define SEMAPHORE ((sync_semaphore_t *)x)
#define LATCH ((sync_latch_t *)x)

/* The condvar. */

bool ready;

void none_ready(void)
{
    nothing_held();
    ready = false;
}

void await_ready(void)
{
    sync_microlock_lock(lock);
    while (!ready)
        sync_condvar_wait(CONDVAR, lock);
    unlock();
}

void signal_ready(void)
{
    sync_microlock_lock(lock);
    ready = true;
    unlock();
    sync_condvar_signal(CONDVAR);
}

void broadcast_ready(void)
{
    sync_microlock_lock(lock);
    ready = true;
    sync_condvar_broadcast(CONDVAR);
    unlock();
}

static void unlock_and_broadcast(void)
{
    sync_microlock_lock(lock);
    ready = true;
    unlock();
    sync_condvar_broadcast(CONDVAR);
}

static void broadcast_and_free(void)
{
    broadcast_ready();
    model_free(CONDVAR);
}

/* If it took the one signal it passes it on. If it timed out, the signal must not have been its. */
static void await_ready_timed(void)
{
    sync_microlock_lock(lock);
    if (!ready && sync_condvar_wait_until(CONDVAR, lock, later))
        sync_condvar_signal(CONDVAR);
    unlock();
}

static void await_ready_once(void)
{
    sync_microlock_lock(lock);
    if (!ready && sync_condvar_wait_until(CONDVAR, lock, later))
        MODEL_ASSERT(ready);
    unlock();
}

/* The rwlock. */

void use_shard(unsigned index)
{
    SYNC_IMPL_STORE(sync_impl_shard_choice(SYNC_IMPL_THREAD_ID()),
                    (uint16_t)((index + 1) * SYNC_IMPL_SHARD_STRIDE), RELAXED);
}

void read_unlock(void)
{
    PEEK(0);
    sync_rwlock_read_unlock(RWLOCK);
}

void write_unlock(void)
{
    TOUCH(0);
    sync_rwlock_write_unlock(RWLOCK);
}

void pass_read(void)
{
    sync_rwlock_read_lock(RWLOCK);
    read_unlock();
}

static void pass_shard(void)
{
    use_shard(model_thread());
    pass_read();
}

static void pass_shard_0(void)
{
    use_shard(0);
    pass_read();
}

void pass_write(void)
{
    sync_rwlock_write_lock(RWLOCK);
    write_unlock();
}

void shard_marked(void)
{
    nothing_held();
    pass_shard_0();
}

void shard_held(void)
{
    nothing_held();
    use_shard(0);
    sync_rwlock_read_lock(RWLOCK);
    references = 2;
}

void count_held(void)
{
    nothing_held();
    sync_rwlock_write_lock(RWLOCK);
    sync_rwlock_downgrade(RWLOCK);
}

void write_held(void)
{
    nothing_held();
    sync_rwlock_write_lock(RWLOCK);
    references = 2;
}

static void write_twice(void)
{
    write_unlock();
    pass_write();
}

void write_thrice(void)
{
    write_twice();
    pass_write();
}

static void pass_write_timed(void)
{
    if (sync_rwlock_write_lock_until(RWLOCK, later))
        write_unlock();
}

static void pass_read_timed(void)
{
    if (sync_rwlock_read_lock_until(RWLOCK, later))
        read_unlock();
}

static void try_read(void)
{
    if (sync_rwlock_read_trylock(RWLOCK))
        read_unlock();
}

static void try_both(void)
{
    if (sync_rwlock_write_trylock(RWLOCK))
        write_unlock();
    try_read();
}

/* Variable 1 belongs to the owner, so a writer that came in between would race on it. */
void upgrade(void)
{
    sync_rwlock_upgradable_lock(RWLOCK);
    PEEK(0);
    TOUCH(1);
    sync_rwlock_upgrade(RWLOCK);
    write_unlock();
}

static void upgrade_in_vain(void)
{
    sync_rwlock_upgradable_lock(RWLOCK);
    MODEL_ASSERT(!sync_rwlock_upgrade_until(RWLOCK, later));
}

static void write_in_vain(void)
{
    MODEL_ASSERT(!sync_rwlock_write_lock_until(RWLOCK, later));
}

/* Each try may revoke the claim of a writer that waits. */
static void try_read_twice(void)
{
    read_unlock();
    try_read();
    try_read();
}

static void downgrade(void)
{
    TOUCH(0);
    sync_rwlock_downgrade(RWLOCK);
    read_unlock();
}

static void write_and_free(void)
{
    pass_write();
    model_free(x);
}

static void read_and_free(void)
{
    pass_shard();
    model_free(x);
}

/* Recursive readers. */

static void pass_recursive(void)
{
    sync_rwlock_read_lock_recursive(RWLOCK);
    read_unlock();
}

static void try_recursive(void)
{
    if (sync_rwlock_read_trylock_recursive(RWLOCK))
        read_unlock();
}

static void read_nested(void)
{
    sync_rwlock_read_lock_recursive(RWLOCK);
    MODEL_ASSERT(sync_rwlock_read_trylock_recursive(RWLOCK));
    read_unlock();
    read_unlock();
}

static void read_again_and_unlock(void)
{
    pass_recursive();
    read_unlock();
}

static void try_write(void)
{
    if (sync_rwlock_write_trylock(RWLOCK))
        write_unlock();
}

/* The second tier of shards. The next thread to read opens it, and is in this group. */

#define NEXT_GROUP 8

static void first_tier_full(void)
{
    nothing_held();
    sync_rw_set_cpu_count(64);
    for (int thread = 0; thread < NEXT_GROUP; thread++) {
        SYNC_IMPL_STORE(sync_impl_shard_choice(SYNC_IMPL_THREAD_ID()), 0, RELAXED);
        sync_impl_shard_withdraw(&RWLOCK->impl_state, sync_rw_occupy_entry(RWLOCK));
    }
    use_shard(NEXT_GROUP);
}

static void next_group_named(void)
{
    first_tier_full();
    pass_read();
}

/* As a fork leaves it, if another thread was halfway into a lock that the child then zeroes. */
static void next_group_stale(void)
{
    first_tier_full();
    MODEL_ASSERT(
        sync_impl_shard_occupy(&RWLOCK->impl_state, sync_impl_shard_of(SYNC_IMPL_THREAD_ID())));
}

/* Read holds that any thread may end. */

static void two_entries_held(void)
{
    shard_held();
    use_shard(1);
    sync_rwlock_read_lock(RWLOCK);
    use_shard(0);
}

static void end_any_read(void)
{
    PEEK(0);
    MODEL_ASSERT(sync_rw_leave_transferable(RWLOCK));
}

/* Its second hold goes in the count, and its unlock takes the entry: the first hold has moved. */
static void move_hold_to_count(void)
{
    if (sync_rw_enter_transferable(RWLOCK))
        end_any_read();
}

static void end_any_read_and_write(void)
{
    end_any_read();
    pass_write();
}

static void hand_over_and_read_again(void)
{
    if (!sync_rwlock_read_trylock(RWLOCK))
        return;
    SYNC_IMPL_STORE(z, 1, RELEASE);
    if (sync_rw_join_readers(RWLOCK))
        end_any_read();
}

static void end_handed_read(void)
{
    if (SYNC_IMPL_LOAD(z, ACQUIRE))
        end_any_read();
}

/* Once. The first init fails. */

static int runs;

static void unrun(void)
{
    nothing_held();
    runs = 0;
}

static bool init(void *ran)
{
    TOUCH(0);
    *(int *)ran = ++runs;
    MODEL_ASSERT(runs <= 2);
    return runs == 2;
}

static void call_once_until(sync_deadline_t deadline)
{
    int ran = 0;

    if (sync_once_until((sync_once_t *)x, init, &ran, deadline))
        PEEK(0);
    else
        MODEL_ASSERT(ran == 1 || sync_has_passed(deadline.nanoseconds));
}

static void call_once(void)
{
    call_once_until(sync_deadline_never());
}

static void call_once_timed(void)
{
    call_once_until(later);
}

/* The semaphore. */

void acquire_permit(void)
{
    sync_semaphore_acquire(SEMAPHORE);
    PEEK(0);
}

void release_permit(void)
{
    MODEL_ASSERT(sync_semaphore_release(SEMAPHORE, 1));
}

static void touch_and_release(void)
{
    TOUCH(0);
    release_permit();
}

static void release_twice(void)
{
    touch_and_release();
    release_permit();
}

static void release_two(void)
{
    TOUCH(0);
    MODEL_ASSERT(sync_semaphore_release(SEMAPHORE, 2));
}

static void pass_permit(void)
{
    sync_semaphore_acquire(SEMAPHORE);
    touch_and_release();
}

static void pass_permit_timed(void)
{
    if (sync_semaphore_acquire_until(SEMAPHORE, later))
        touch_and_release();
}

static void acquire_and_free(void)
{
    acquire_permit();
    model_free(x);
}

/* The latch. */

static void two_pending(void)
{
    nothing_held();
    MODEL_ASSERT(sync_latch_add(LATCH, 2));
}

static void finish_job(void)
{
    TOUCH(model_thread());
    sync_latch_count_down(LATCH, 1);
}

static void finish_both(void)
{
    TOUCH(0);
    sync_latch_count_down(LATCH, 2);
}

static void await_jobs(void)
{
    sync_latch_wait(LATCH);
    PEEK(0);
    PEEK(1);
}

static void await_jobs_and_free(void)
{
    await_jobs();
    model_free(x);
}

/* A thread that waits for the second round must not be let go by the end of the first. */
static void wait_for_next_round(void)
{
    if (!sync_latch_trywait(LATCH))
        return;
    MODEL_ASSERT(sync_latch_add(LATCH, 1));
    MODEL_ASSERT(!sync_latch_wait_until(LATCH, later));
}

static void await_first_round(void)
{
    (void)!sync_latch_wait_until(LATCH, later);
}

static void await_jobs_timed(void)
{
    if (sync_latch_wait_until(LATCH, later))
        PEEK(0);
}

/* clang-format off */
const struct scenario primitive_scenarios[] = {
    {"condvar-signal", 4, ROOMY | QUIET, none_ready, {signal_ready, await_ready}},
    {"condvar-broadcast", 2, ROOMY | QUIET, none_ready, {broadcast_ready, await_ready, await_ready}},
    {"condvar-unlocked", 2, ROOMY | QUIET, none_ready, {unlock_and_broadcast, await_ready, await_ready}},
    {"condvar-moved", 2, ROOMY | QUIET | RATIONED, none_ready, {signal_ready, await_ready, pass}},
    {"condvar-handover", 2, ROOMY | QUIET | HASTY, none_ready, {broadcast_ready, await_ready, await_ready}},
    {"condvar-timed", 2, ROOMY | QUIET, none_ready, {signal_ready, await_ready_timed, await_ready}},
    {"condvar-freed", 4, ROOMY | QUIET, none_ready, {broadcast_and_free, await_ready_once}},

    {"rwlock-shards", 2, QUIET, shard_marked, {pass_shard, pass_shard, pass_write}},
    {"rwlock-one-shard", 2, QUIET, shard_marked, {pass_shard_0, pass_shard_0, pass_write}},
    {"rwlock-pair", 4, QUIET, shard_marked, {pass_shard, pass_write}},
    {"rwlock-fenced", 2, 0, shard_held, {read_unlock, pass_write, pass_shard}},
    {"rwlock-counted", 2, QUIET, count_held, {read_unlock, pass_write, pass_read}},
    {"rwlock-writers", 2, QUIET, write_held, {write_unlock, pass_write, pass_shard}},
    {"rwlock-handover", 2, QUIET | HASTY, write_held, {write_unlock, pass_write, pass_read}},
    {"rwlock-starving-reader", 4, QUIET | HASTY, write_held, {write_thrice, pass_read}},
    {"rwlock-try", 5, QUIET, shard_marked, {pass_shard, try_both}},
    {"rwlock-try-reader", 4, QUIET, shard_marked, {try_read, pass_write}},
    {"rwlock-revoked", 1, ROOMY | QUIET | HASTY, shard_held, {try_read_twice, pass_write, pass_write}},
    {"rwlock-timed", 1, QUIET, shard_held, {read_unlock, pass_write_timed, pass_write}},
    {"rwlock-timed-reader", 4, QUIET | HASTY, write_held, {write_twice, pass_read_timed}},
    {"rwlock-writer-gives-up", 3, QUIET, count_held, {write_in_vain, pass_shard}},
    {"rwlock-upgrade-gives-up", 3, QUIET, count_held, {upgrade_in_vain, pass_shard}},
    {"rwlock-upgrade", 2, QUIET, shard_held, {read_unlock, upgrade, upgrade}},
    {"rwlock-downgrade", 2, QUIET, write_held, {downgrade, pass_write, pass_read}},
    {"rwlock-freed-by-writer", 5, QUIET, shard_held, {read_unlock, write_and_free}},
    {"rwlock-freed-by-reader", 5, QUIET | HASTY, write_held, {write_unlock, read_and_free}},
    {"rwlock-nested", 3, QUIET, shard_marked, {read_nested, pass_write}},
    {"rwlock-nested-upgrade", 3, QUIET, shard_marked, {read_nested, upgrade}},
    {"rwlock-nested-count", 3, QUIET, count_held, {read_again_and_unlock, pass_write}},
    {"rwlock-joined", 2, QUIET, shard_held, {read_unlock, pass_write, pass_recursive}},
    {"rwlock-joined-try", 3, QUIET, shard_marked, {pass_shard, try_write, try_recursive}},
    {"rwlock-joined-downgrade", 4, QUIET, write_held, {downgrade, pass_recursive}},
    {"rwlock-tiers", 4, ROOMY | QUIET, next_group_named, {pass_write, pass_read}},
    {"rwlock-tiers-unnamed", 2, ROOMY | QUIET, first_tier_full, {pass_read, pass_read, try_write}},
    {"rwlock-stale", 3, ROOMY | QUIET, next_group_stale, {pass_write, pass_read}},
    {"rwlock-transfer", 3, ROOMY | QUIET, two_entries_held, {end_any_read, end_any_read_and_write}},
    {"rwlock-transfer-sleeper", 2, ROOMY | QUIET, two_entries_held, {end_any_read, end_any_read, pass_write}},
    {"rwlock-transfer-moved", 4, ROOMY | QUIET, shard_held, {move_hold_to_count, end_any_read_and_write}},
    {"rwlock-transfer-joined", 5, ROOMY | QUIET, shard_marked, {hand_over_and_read_again, end_handed_read, try_write}},

    {"once", 3, QUIET, unrun, {call_once, call_once, call_once}},
    {"once-timed", 3, QUIET, unrun, {call_once, call_once_timed, call_once}},

    {"semaphore", 2, REAL_FUTEX_CALLS, nothing_held, {release_twice, acquire_permit, acquire_permit}},
    {"semaphore-two", 2, HASTY | REAL_FUTEX_CALLS, nothing_held, {release_two, acquire_permit, acquire_permit}},
    {"semaphore-offer", 2, HASTY | REAL_FUTEX_CALLS, nothing_held, {touch_and_release, pass_permit, pass_permit}},
    {"semaphore-timed", 2, HASTY | REAL_FUTEX_CALLS, nothing_held, {touch_and_release, pass_permit_timed, pass_permit}},
    {"semaphore-freed", 5, HASTY | REAL_FUTEX_CALLS, nothing_held, {touch_and_release, acquire_and_free}},

    {"latch", 3, 0, two_pending, {finish_job, finish_job, await_jobs_and_free}},
    {"latch-reused", 3, 0, two_pending, {finish_both, await_first_round, wait_for_next_round}},
    {"latch-timed", 3, 0, two_pending, {finish_both, await_jobs_timed, await_jobs}},
    {0},
};
/* clang-format on */
