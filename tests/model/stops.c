/*
 * Thread 1 may stop for as long as the others run, wherever it has not blocked signals.
 *
 * An unrelated thread uses objects of its own, and so may stop before any write. A waiter shares
 * the others' object, and must not be holding it. It may stop on either side of a sleep, and before
 * any write from then until it changes the object or takes an offer. To stop before a read shows
 * nothing more. A mutex's waiter may also stop after it has marked the word, as a revoker does.
 */
#include <string.h>

#include "platform/platform.h"
#include "scenarios/scenarios.h"

static struct {
    int masks;
    bool may_hold;
    bool took_lock; /* it may still sleep, until an unlocker has finished with its waiter */
    bool has_stopped;
} stopper;

void model_reset_stops(void)
{
    memset(&stopper, 0, sizeof stopper);
}

void sync_platform_block_signals(sigset_t *saved)
{
    (void)saved;
    stopper.masks += model_thread() == 1;
}

void sync_platform_restore_signals(const sigset_t *saved)
{
    (void)saved;
    stopper.masks -= model_thread() == 1;
}

static bool is_stopper(void)
{
    return model_has(WAITER_STOPS | UNRELATED_STOPS) && model_thread() == 1 && !stopper.has_stopped;
}

static void maybe_stop(void)
{
    if (stopper.masks == 0 && !stopper.may_hold && model_choose()) {
        stopper.has_stopped = true;
        model_stop();
    }
}

void model_before_access(enum model_operation operation, const volatile void *address,
                         const char *function)
{
    if (!is_stopper() || operation == MODEL_LOAD || strstr(function, "_init"))
        return;
    maybe_stop();
    if (model_has(WAITER_STOPS) &&
        ((address == x && !model_has(MUTEX_AT_X)) || strcmp(function, "end_offer") == 0))
        stopper.may_hold = true;
}

void model_after_write(const volatile void *address, uint64_t bits_set, int order,
                       const char *function)
{
    if (!is_stopper() || address != x)
        return;
    /* A writer of an rwlock takes it with a relaxed order, since it gets only a claim. */
    if (!model_has(MUTEX_AT_X))
        stopper.took_lock = bits_set && strstr(function, "_take") && order != __ATOMIC_RELAXED;
    else if (bits_set & SYNC_IMPL_MUTEX_HELD)
        stopper.took_lock = stopper.may_hold = true;
}

void model_around_sleep(void)
{
    if (!is_stopper() || stopper.masks > 0)
        return;
    stopper.may_hold = stopper.may_hold && stopper.took_lock;
    maybe_stop();
}
