#include "parkinglot/waiter.h"

#include "platform/platform.h"
#include "platform/tsan.h"

void sync_waiter_init(struct sync_waiter *waiter, sync_park_key_t key, int64_t deadline)
{
    *waiter =
        (struct sync_waiter){.kind = key.kind, .deadline = deadline, .thread = pthread_self()};
    SYNC_IMPL_STORE(&waiter->address, (uintptr_t)key.address, RELAXED);
    SYNC_IMPL_STORE(&waiter->state, SYNC_WAITER_WAITING, RELAXED);
}

enum sync_waiter_state sync_waiter_state(struct sync_waiter *waiter)
{
    /* Pairs with the release in sync_waiter_signal(). */
    const uint32_t state = SYNC_IMPL_LOAD(&waiter->state, ACQUIRE);

    SYNC_TELL_TSAN_ACQUIRE(&waiter->state);
    return (enum sync_waiter_state)state;
}

enum sync_waiter_state sync_waiter_sleep(struct sync_waiter *waiter, int64_t deadline)
{
    uint32_t expected = SYNC_WAITER_WAITING;
    enum sync_waiter_state state;

    (void)SYNC_IMPL_CAS(&waiter->state, &expected, SYNC_WAITER_SLEEPING, RELAXED, RELAXED);
    while ((state = sync_waiter_state(waiter)) == SYNC_WAITER_SLEEPING &&
           !sync_has_passed(deadline))
        sync_platform_sleep(&waiter->state, SYNC_WAITER_SLEEPING, deadline);
    return state;
}

const uint32_t *sync_waiter_signal(struct sync_waiter *waiter, enum sync_waiter_state state)
{
    uint32_t *word = &waiter->state;

    SYNC_TELL_TSAN_RELEASE(word);
    /* Pairs with the acquire in sync_waiter_state(). */
    return SYNC_IMPL_EXCHANGE(word, (uint32_t)state, RELEASE) == SYNC_WAITER_SLEEPING ? word : NULL;
}

void sync_waiter_kick(const uint32_t *signalled)
{
    if (signalled)
        sync_platform_wake(signalled);
}
