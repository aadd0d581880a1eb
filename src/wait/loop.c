#include "wait/loop.h"

#include "wait/hooks.h"
#include "wait/observers.h"
#include "wait/sleep.h"
#include "wait/spin_history.h"

static bool spin_and_sleep(void *context)
{
    for (struct sync_block *block = context;;) {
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

static void end_observing(struct sync_block *block, bool done)
{
    if (block->observed)
        sync_observe_end(block->observed, done);
    block->observed = NULL;
}

static void abandon_observed(void *block)
{
    end_observing(block, false);
}

bool sync_block(struct sync_block *block)
{
    struct sync_observed observed;

    if (SYNC_IMPL_LIKELY(!sync_observers_exist()) ||
        !sync_observe_begin(&observed, block->key, block->deadline))
        return spin_and_sleep(block);
    block->observed = &observed;
    const bool done = sync_sleep_or_abandon(spin_and_sleep, abandon_observed, block);
    end_observing(block, done);
    return done;
}

static bool spin_for(struct sync_block *block, bool (*is_over)(struct sync_block *block),
                     int64_t duration)
{
    /* Most spins are over before the clock is first read. */
    for (int64_t give_up = SYNC_NEVER;;) {
        for (int look = 0; look < SYNC_SPIN_BATCH; look++) {
            sync_cpu_relax();
            if (is_over(block))
                return true;
        }

        const int64_t now = sync_platform_now();
        give_up = sync_earlier(give_up, now + duration);
        if (now >= sync_earlier(give_up, block->deadline))
            return false;
    }
}

bool sync_block_spin(struct sync_block *block, bool (*is_over)(struct sync_block *block))
{
    if (is_over(block))
        return true;

    const int64_t duration =
        sync_has_passed(block->deadline) ? 0 : sync_spin_allowance(block->key.address);
    if (duration == 0)
        return false;

    const bool is_done = spin_for(block, is_over, duration);
    sync_spin_record(block->key.address, is_done);
    return is_done;
}
