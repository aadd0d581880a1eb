#include "parkinglot/block.h"

#include <sync/impl/thread_local.h>

#include "parkinglot/hooks.h"
#include "parkinglot/observers.h"

static bool spin_and_sleep(struct sync_block *block)
{
    for (;;) {
        const bool last_chance = sync_has_passed(block->deadline);

        if (block->ops->spin(block))
            return true;
        if (last_chance)
            return false;
        if (block->observed)
            sync_observe_releases(block->observed);
        if (!sync_has_passed(block->deadline) && sync_hooks_around_sleep(block))
            return true;
    }
}

bool sync_block(struct sync_block *block)
{
    struct sync_observed observed;

    if (SYNC_IMPL_UNLIKELY(sync_observers_listen()) &&
        sync_observe_begin(&observed, block->key, block->deadline))
        block->observed = &observed;
    const bool done = spin_and_sleep(block);
    if (block->observed)
        sync_observe_end(&observed, done);
    block->observed = NULL;
    return done;
}

bool sync_block_spin(struct sync_block *block, bool (*is_over)(struct sync_block *block))
{
    /* Most spins are over before the clock is first read. */
    for (int64_t give_up = SYNC_NEVER;;) {
        for (int look = 0; look < SYNC_SPIN_BATCH; look++) {
            if (is_over(block))
                return true;
            sync_cpu_relax();
        }

        const int64_t now = sync_platform_now();
        give_up = sync_earlier(give_up, now + SYNC_SPIN_TIME);
        if (now >= sync_earlier(give_up, block->deadline))
            return false;
    }
}

/* On one CPU, two threads that always spin answer each other at 0.4 times pthread's speed. */
enum {
    FAILURES_BEFORE_SKIPPING = 8,
    SKIPS_BETWEEN_SPINS = 31,
};

bool sync_block_spin_for_answer(struct sync_block *block, bool (*is_over)(struct sync_block *block))
{
    static SYNC_IMPL_THREAD_LOCAL uint8_t misses; /* failed spins in a row, and then skipped ones */
    uint8_t *own = &SYNC_IMPL_MINE(misses);

    if (sync_has_passed(block->deadline))
        return is_over(block);
    if (*own >= FAILURES_BEFORE_SKIPPING) {
        *own = *own + 1 < FAILURES_BEFORE_SKIPPING + SKIPS_BETWEEN_SPINS
                   ? *own + 1
                   : FAILURES_BEFORE_SKIPPING - 1;
        return is_over(block);
    }

    const bool answered = sync_block_spin(block, is_over);
    *own = answered ? 0 : *own + 1;
    return answered;
}
