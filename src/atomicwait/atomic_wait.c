/* Wait and notify on one word. */
#include <sync/atomic_wait.h>

#include "atomicwait/watch.h"
#include "copies/forward.h"
#include "parkinglot/slot.h"
#include "parkinglot/unpark.h"
#include "wait/observers.h"
#include "wait/sleep.h"

struct word_wait {
    struct sync_block block;
    sync_atomic_watch_t watch;
};

static bool is_unchanged(void *watch)
{
    return !sync_watch_has_changed(watch);
}

static bool word_has_changed(struct sync_block *block)
{
    return sync_watch_has_changed(&((struct word_wait *)block)->watch);
}

static bool word_spin(struct sync_block *block)
{
    return sync_block_spin(block, word_has_changed);
}

static bool word_sleep(struct sync_block *block)
{
    const struct sync_sleep sleep = {block->key, is_unchanged, &((struct word_wait *)block)->watch,
                                     false};

    do {
        if (!sync_sleep_while(&sleep, block->deadline))
            return false;
    } while (!word_has_changed(block));
    return true;
}

bool sync_watch_pass_on(struct sync_block *block)
{
    (void)sync_unpark(block->key, 1);
    return false;
}

/* Returns false on timeout, and otherwise when the word is worth another look. */
bool sync_impl_atomic_sleep(const volatile void *addr, size_t size, uint64_t old,
                            sync_deadline_t deadline)
{
    SYNC_FORWARD(sync_impl_atomic_sleep(addr, size, old, deadline));
    static const struct sync_block_ops ops = {word_spin, word_sleep, sync_watch_pass_on};
    struct word_wait wait = {
        sync_block_on(&ops, sync_park_key(addr, SYNC_PARK_KIND_ATOMIC), deadline.nanoseconds),
        {addr, size, old}};

    wait.block.lease_time = SYNC_LEASE_SIGNAL_TIME;
    return sync_block(&wait.block);
}

static SYNC_OUT_OF_LINE void notify_queue(sync_park_key_t key, bool all)
{
    sync_observe_release(key);
    (void)sync_unpark(key, all ? SIZE_MAX : 1);
}

void sync_impl_atomic_notify(const volatile void *addr, bool all)
{
    SYNC_FORWARD_VOID(sync_impl_atomic_notify(addr, all));
    if (sync_slot_needs_wake(addr))
        notify_queue(sync_park_key(addr, SYNC_PARK_KIND_ATOMIC), all);
}
