/*
 *   bit        set by                          cleared by
 *   DONE       an init that succeeded          nobody
 *   RUNNING    whoever runs its init           the end of that init, as are the next two
 *   WAITERS    a thread that parks
 *   RECORDED   a checked caller, once it is on record as the owner
 *
 * Any end wakes every waiter, and a waiter takes nothing until it is awake.
 */
#include <sync/once.h>

#include <sync/impl/checker.h>

#include "microlock/owners.h"
#include "parkinglot/block.h"
#include "parkinglot/names.h"
#include "parkinglot/observers.h"
#include "parkinglot/park.h"
#include "parkinglot/unpark.h"

#define ONCE_RUNNING 0x2U
#define ONCE_WAITERS 0x4U
#define ONCE_RECORDED 0x8U

/* An init is seldom short enough to spin for. */
static bool once_spin(struct sync_block *block)
{
    return !(SYNC_IMPL_LOAD((const uint8_t *)block->key.address, RELAXED) & ONCE_RUNNING);
}

static bool note_once_waiter(void *byte)
{
    for (uint8_t old = SYNC_IMPL_LOAD((uint8_t *)byte, RELAXED); old & ONCE_RUNNING;) {
        if (SYNC_IMPL_CAS((uint8_t *)byte, &old, (uint8_t)(old | ONCE_WAITERS), RELAXED, RELAXED))
            return true;
    }
    return false;
}

static bool once_sleep(struct sync_block *block)
{
    const sync_park_options_t options = {.validate = note_once_waiter,
                                         .context = (void *)block->key.address};
    sync_park_result_t result;

    do
        result = sync_park(block->key, &options, block->deadline, NULL);
    while (result == SYNC_PARK_UNPARKED && !once_spin(block));
    return result != SYNC_PARK_TIMED_OUT;
}

bool sync_impl_once_begin(sync_once_t *once, sync_deadline_t deadline, bool checked)
{
    static const struct sync_block_ops ops = {once_spin, once_sleep, NULL};
    const sync_park_key_t key = sync_park_key(once, SYNC_PARK_KIND_ONCE);

    /* The acquires pair with the release of a failed init, and with that of ONCE_RECORDED. */
    for (uint8_t old = 0; !SYNC_IMPL_CAS(&once->impl_state, &old, ONCE_RUNNING, ACQUIRE, ACQUIRE);
         old = 0) {
        struct sync_block block = sync_block_on(&ops, key, deadline.nanoseconds);

        if (checked && (old & ONCE_RECORDED) && sync_owners_find(key) == SYNC_OWNER_CALLER) {
            sync_impl_checker_tell(once, key.kind, SYNC_IMPL_RELOCKS);
            sync_misuse("sync_once", once, -1, "called from its own init");
        }
        if (old == SYNC_IMPL_ONCE_DONE || !sync_block(&block))
            return false;
    }
    /* Pairs with the acquire above. */
    if (checked && sync_owners_record(key)) {
        (void)SYNC_IMPL_FETCH_OR(&once->impl_state, ONCE_RECORDED, RELEASE);
        sync_impl_checker_tell(once, key.kind, SYNC_IMPL_TOOK);
    }
    return true;
}

void sync_impl_once_end(sync_once_t *once, bool done)
{
    const sync_park_key_t key = sync_park_key(once, SYNC_PARK_KIND_ONCE);

    if (SYNC_IMPL_LOAD(&once->impl_state, RELAXED) & ONCE_RECORDED)
        sync_owners_forget(key);
    /* Pairs with the acquires in sync_once_is_done() and sync_impl_once_begin(). */
    if (SYNC_IMPL_EXCHANGE(&once->impl_state, done ? SYNC_IMPL_ONCE_DONE : 0, RELEASE) &
        ONCE_WAITERS) {
        sync_observe_release(key);
        (void)sync_unpark(key, SIZE_MAX, NULL, NULL);
    }
}
