#include "parkinglot/wakeup.h"

#include "platform/assert.h"
#include "platform/tsan.h"

enum sync_wakeup_state sync_wakeup_state(struct sync_wakeup *wakeup)
{
    /* Pairs with the release in sync_wakeup_signal(). */
    const uint32_t state = SYNC_IMPL_LOAD(&wakeup->state, ACQUIRE);

    SYNC_TELL_TSAN_ACQUIRE(&wakeup->state);
    return (enum sync_wakeup_state)state;
}

void sync_wakeup_prepare(struct sync_wakeup *wakeup)
{
    uint32_t expected = SYNC_WAKEUP_WAITING;

    /* Pairs with the release in sync_wakeup_interrupt(). */
    (void)SYNC_IMPL_CAS(&wakeup->state, &expected, SYNC_WAKEUP_SLEEPING, ACQUIRE, RELAXED);
}

void sync_wakeup_await(struct sync_wakeup *wakeup)
{
    for (;;) {
        sync_wakeup_prepare(wakeup);
        if (sync_is_signal(sync_wakeup_state(wakeup)))
            return;
        sync_wakeup_park(wakeup, SYNC_NEVER);
    }
}

struct sync_unpark_handle sync_wakeup_signal(struct sync_wakeup *wakeup,
                                             enum sync_wakeup_state signal)
{
    struct sync_unpark_handle handle = {&wakeup->state, wakeup->parker};

    SYNC_ASSERT(sync_is_signal(signal));
    SYNC_TELL_TSAN_RELEASE(&wakeup->state);
    /* Pairs with the acquire in sync_wakeup_state(). */
    if (SYNC_IMPL_EXCHANGE(&wakeup->state, (uint32_t)signal, RELEASE) != SYNC_WAKEUP_SLEEPING)
        handle.word = NULL;
    return handle;
}

bool sync_wakeup_interrupt(struct sync_wakeup *wakeup)
{
    /* Pairs with the acquire in sync_wakeup_prepare(). */
    return SYNC_IMPL_FETCH_AND(&wakeup->state, ~(uint32_t)SYNC_WAKEUP_SLEEPING, RELEASE) !=
               SYNC_WAKEUP_SLEEPING ||
           wakeup->parker->unpark(&wakeup->state);
}
