/*
 * One-time initialization. The state byte is:
 *
 *   bits   name      set by                      cleared by
 *   0      DONE      an init that succeeded      nobody
 *   1      WAITERS   a thread that parks         the end of the init
 *   2..7   epoch     whoever runs its init       the end of the init
 *
 * The end of an init, successful or not, wakes every waiter. The next run is never handed to a
 * sleeping thread: the waiters compete for it once they are awake.
 *
 * Epochs handle fork. A child that is forked while any init runs moves to another epoch, and a once
 * that shows an older epoch counts as not running. The unfinished runs of each epoch are counted,
 * so that an epoch is not reused while a once may still show it.
 */
#include "primitives/once.h"

#include <sync/impl/checker.h>
#include <sync/once.h>

#include "copies/forward.h"
#include "microlock/owners.h"
#include "parkinglot/fork.h"
#include "parkinglot/unpark.h"
#include "platform/tsan.h"
#include "wait/loop.h"
#include "wait/names.h"
#include "wait/observers.h"
#include "wait/sleep.h"
#include "wait/task.h"

#define ONCE_WAITERS 0x2U
#define ONCE_EPOCH_SHIFT 2
#define ONCE_EPOCHS 63U /* numbered from 1 */

/* Atomic. It changes only in a new child, before anything else uses a once. */
static uint32_t epochs_passed;
static uint32_t runs_in_epoch[ONCE_EPOCHS + 1]; /* atomic */

static uint32_t current_epoch(void)
{
    return SYNC_IMPL_LOAD(&epochs_passed, RELAXED) % ONCE_EPOCHS + 1;
}

static bool is_running(uint8_t state)
{
    return state >> ONCE_EPOCH_SHIFT == current_epoch();
}

static uint8_t running_state(void)
{
    return (uint8_t)(current_epoch() << ONCE_EPOCH_SHIFT);
}

static void count_run(void)
{
    (void)SYNC_IMPL_FETCH_ADD(&runs_in_epoch[current_epoch()], 1, RELAXED);
}

static void uncount_run(uint8_t state)
{
    /* The release orders this after the change of the byte, in case of a fork between the two. */
    if (state >> ONCE_EPOCH_SHIFT)
        (void)SYNC_IMPL_FETCH_ADD(&runs_in_epoch[state >> ONCE_EPOCH_SHIFT], UINT32_MAX, RELEASE);
}

/* For a once whose own init called fork, and so is still running in the child. */
static void keep_running(void *byte)
{
    count_run();
    uncount_run(SYNC_IMPL_EXCHANGE((uint8_t *)byte, running_state(), RELAXED));
}

void sync_once_forget_runners(void)
{
    if (SYNC_IMPL_LOAD(&runs_in_epoch[current_epoch()], RELAXED) == 0)
        return;
    for (uint32_t step = 1; step < ONCE_EPOCHS; step++) {
        (void)SYNC_IMPL_FETCH_ADD(&epochs_passed, 1, RELAXED);
        if (SYNC_IMPL_LOAD(&runs_in_epoch[current_epoch()], RELAXED) == 0)
            break;
    }
    sync_owners_inherit(SYNC_PARK_KIND_ONCE, keep_running);
}

/* An init is seldom short enough to spin for. */
static bool once_spin(struct sync_block *block)
{
    return !is_running(SYNC_IMPL_LOAD((const uint8_t *)block->key.address, RELAXED));
}

static bool note_once_waiter(void *byte)
{
    for (uint8_t old = SYNC_IMPL_LOAD((uint8_t *)byte, RELAXED); is_running(old);) {
        /* Pairs with the acquire in sync_impl_once_end(), which then finds us in the table. */
        if (SYNC_IMPL_CAS((uint8_t *)byte, &old, (uint8_t)(old | ONCE_WAITERS), RELEASE, RELAXED))
            return true;
    }
    return false;
}

static bool once_sleep(struct sync_block *block)
{
    const struct sync_sleep init = {block->key, note_once_waiter, (void *)block->key.address,
                                    false};

    while (sync_sleep_while(&init, block->deadline)) {
        if (once_spin(block))
            return true;
    }
    return false;
}

static bool start_run(sync_once_t *once, uint8_t old)
{
    count_run();
    /*
     * The acquire pairs with the end of an init that failed. The release orders this after
     * count_run(), in case of a fork between the two.
     */
    const bool started = SYNC_IMPL_CAS(&once->impl_state, &old, running_state(), ACQ_REL, RELAXED);
    uncount_run(started ? old : running_state());
    return started;
}

bool sync_impl_once_begin(sync_once_t *once, sync_deadline_t deadline, bool checked)
{
    SYNC_FORWARD(sync_impl_once_begin(once, deadline, checked));
    static const struct sync_block_ops ops = {once_spin, once_sleep, NULL};
    const sync_park_key_t key = sync_park_key(once, SYNC_PARK_KIND_ONCE);

    sync_table_reset_if_forked();
    for (;;) {
        const uint8_t old = SYNC_IMPL_LOAD(&once->impl_state, RELAXED);
        struct sync_block block = sync_block_on(&ops, key, deadline.nanoseconds);

        if (old == SYNC_IMPL_ONCE_DONE)
            return false;
        if (!is_running(old)) {
            if (start_run(once, old))
                break;
            continue;
        }
        if (checked && sync_owners_find(key) == SYNC_OWNER_CALLER) {
            sync_impl_checker_tell(once, key.kind, SYNC_IMPL_RELOCKS);
            sync_misuse("sync_once", once, -1, "called from its own init");
        }
        if (!sync_block(&block))
            return false;
    }
    (void)sync_owners_record(key);
    if (checked)
        sync_impl_checker_tell(once, key.kind, SYNC_IMPL_TOOK);
    return true;
}

void sync_impl_once_end(sync_once_t *once, bool done, bool checked)
{
    SYNC_FORWARD_VOID(sync_impl_once_end(once, done, checked));
    const sync_park_key_t key = sync_park_key(once, SYNC_PARK_KIND_ONCE);

    if (checked)
        sync_impl_checker_tell(once, key.kind, SYNC_IMPL_GIVES_UP);
    sync_owners_forget(key);

    /* It releases to sync_once_is_done() and start_run(), and acquires from note_once_waiter(). */
    const uint8_t old =
        SYNC_IMPL_EXCHANGE(&once->impl_state, done ? SYNC_IMPL_ONCE_DONE : 0, ACQ_REL);
    uncount_run(old);
    if (old & ONCE_WAITERS) {
        sync_observe_release(key);
        (void)sync_unpark(key, SIZE_MAX);
    }
}

struct once_call {
    sync_once_t *once;
    bool checked;
};

static void abandon_run(void *context)
{
    const struct once_call *call = context;

    SYNC_TELL_TSAN_RELEASE(call->once);
    sync_impl_once_end(call->once, false, call->checked);
}

bool sync_impl_once_call(sync_once_t *once, bool (*init)(void *), void *arg, bool checked)
{
    SYNC_FORWARD(sync_impl_once_call(once, init, arg, checked));
    /* Cleanup handlers are the thread's, and a task may park or move inside its init. */
    return sync_current_task().handle
               ? init(arg)
               : sync_platform_call_or_abandon(init, arg, abandon_run,
                                               &(struct once_call){once, checked});
}
