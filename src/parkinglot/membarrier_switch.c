#include "parkinglot/membarrier_switch.h"

#include "copies/forward.h"
#include "parkinglot/fork.h"
#include "parkinglot/slot.h"

static struct sync_wordlock switch_lock;

static void lock_switch(void)
{
    sync_table_reset_if_forked();
    sync_wordlock_lock(&switch_lock);
}

bool sync_membarrier_enable(void)
{
    SYNC_FORWARD(sync_membarrier_enable());
    lock_switch();
    sync_membarrier_allow();
    const bool enabled = sync_membarrier_allows_quiet();
    sync_wordlock_unlock(&switch_lock);
    return enabled;
}

/* No slot can go quiet any more, so one membarrier settles them all, and every bias too. */
static void fence_all_slots(void)
{
    bool unsettled = false;

    for (size_t slot = 0; slot < SYNC_SLOT_COUNT; slot++)
        unsettled |= sync_slot_leave_quiet(slot);

    const bool stops_biases = sync_membarrier_begin_stopping_biases();
    if (!(unsettled || stops_biases) || !sync_membarrier_call_anyway())
        return;
    sync_membarrier_finish_stopping_biases();
    for (size_t slot = 0; slot < SYNC_SLOT_COUNT; slot++)
        sync_slot_mark_settled(slot);
}

void sync_membarrier_disable(void)
{
    SYNC_FORWARD_VOID(sync_membarrier_disable());
    lock_switch();
    if (sync_membarrier_forbid())
        fence_all_slots();
    sync_wordlock_unlock(&switch_lock);
}

void sync_membarrier_switch_reset(void)
{
    switch_lock = (struct sync_wordlock){0};
}
