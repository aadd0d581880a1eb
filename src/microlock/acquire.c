#include "microlock/acquire.h"

#include "copies/forward.h"
#include "microlock/handoff.h"
#include "microlock/queue.h"
#include "microlock/release.h"
#include "microlock/spin.h"
#include "microlock/tuning.h"
#include "wait/loop.h"

struct lock_wait {
    struct sync_block block;
    const struct sync_lockword *lock;
    bool busy;
};

static bool lock_spin(struct sync_block *block)
{
    struct lock_wait *wait = (struct lock_wait *)block;
    const int64_t spin_time = sync_time_left(block->deadline, SYNC_LOCK_SPIN_TIME);

    /* The last try also erases a mark that our spin left on a free lock, which must read as 0. */
    if (spin_time == 0)
        return sync_lockword_try(wait->lock) || sync_lock_reclaim(wait->lock);

    const enum sync_spin_result result = sync_spin_for_lock(wait->lock, NULL, spin_time);
    wait->busy = result == SYNC_SPIN_BUSY;
    if (result != SYNC_SPIN_TAKEN)
        return false;
    /* The lock is changing hands by spinning, so unlockers need not check on a woken waiter. */
    if (SYNC_IMPL_LOAD(sync_lock_woken_at(block->key.address), RELAXED))
        SYNC_IMPL_STORE(sync_lock_woken_at(block->key.address), 0, RELAXED);
    return true;
}

static bool lock_sleep(struct sync_block *block)
{
    const struct lock_wait *wait = (struct lock_wait *)block;

    return sync_lock_wait_in_queue(wait->lock, block->deadline, wait->busy, 0);
}

static bool lock_give_back(struct sync_block *block)
{
    const struct sync_lockword *lock = ((struct lock_wait *)block)->lock;

    sync_lock_release(lock, 0, 0, false);
    return true;
}

bool sync_lock_acquire(const struct sync_lockword *lock, int64_t deadline)
{
    static const struct sync_block_ops ops = {lock_spin, lock_sleep, lock_give_back};
    struct lock_wait wait = {sync_block_on(&ops, sync_lockword_key(lock), deadline), lock, false};

    return sync_block(&wait.block);
}

bool sync_impl_microlock_wait(sync_microlock_t *lock, sync_deadline_t deadline)
{
    SYNC_FORWARD(sync_impl_microlock_wait(lock, deadline));
    const struct sync_lockword word = sync_lockword_of_byte(lock);

    return sync_lock_acquire(&word, deadline.nanoseconds);
}

bool sync_impl_bitlock_wait(sync_bitlock_ref_t lock, sync_deadline_t deadline)
{
    SYNC_FORWARD(sync_impl_bitlock_wait(lock, deadline));
    const struct sync_lockword word = sync_lockword_of_bit(lock);

    return sync_lock_acquire(&word, deadline.nanoseconds);
}

bool sync_impl_microlock_reclaim(sync_microlock_t *lock)
{
    SYNC_FORWARD(sync_impl_microlock_reclaim(lock));
    const struct sync_lockword word = sync_lockword_of_byte(lock);

    return sync_lock_reclaim(&word);
}

bool sync_impl_bitlock_reclaim(sync_bitlock_ref_t lock)
{
    SYNC_FORWARD(sync_impl_bitlock_reclaim(lock));
    const struct sync_lockword word = sync_lockword_of_bit(lock);

    return sync_lock_reclaim(&word);
}
