#include "parkinglot/wakeup.h"

#include <errno.h>

#include "platform/assert.h"
#include "platform/cpu.h"
#include "platform/tsan.h"

#define TASK_PARKED (SYNC_WAKEUP_SLEEPING | SYNC_WAKEUP_PARKED)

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

/* A task may have moved, and a compiler assumes that the address of errno never changes. */
static SYNC_OUT_OF_LINE int exchange_errno(int value)
{
    const int old = errno;

    SYNC_IMPL_COMPILER_BARRIER();
    errno = value;
    return old;
}

SYNC_OUT_OF_LINE void sync_wakeup_park_task(struct sync_wakeup *wakeup, struct sync_task task,
                                            int64_t deadline)
{
    struct sync_parked_task parked = {{task.handle, 0}, task.parker, __builtin_frame_address(0)};
    uint32_t state = SYNC_WAKEUP_SLEEPING;

    wakeup->parked = &parked;
    SYNC_TELL_TSAN_RELEASE(&wakeup->parked);
    /* Pairs with the acquire in handle_for(). */
    if (!SYNC_IMPL_CAS(&wakeup->state, &state, TASK_PARKED, RELEASE, RELAXED))
        return;

    const int saved_errno = exchange_errno(0);
    bool is_over = task.parker->park(&parked.parking, sync_deadline_at(deadline));

    state = TASK_PARKED;
    is_over =
        is_over || SYNC_IMPL_CAS(&wakeup->state, &state, SYNC_WAKEUP_SLEEPING, RELAXED, RELAXED);
    while (!is_over)
        is_over = task.parker->park(&parked.parking, sync_deadline_never());
    (void)exchange_errno(saved_errno);
}

void sync_task_unpark(struct sync_parked_task *parked)
{
    const int saved_errno = errno;

    parked->parker->unpark(&parked->parking);
    errno = saved_errno;
}

/* The caller has just changed the state from `old`. Unless that was PARKED, the wakeup may be gone.
 */
static struct sync_unpark_handle handle_for(struct sync_wakeup *wakeup, uint32_t old,
                                            sync_thread_waker_t *wake_thread)
{
    if (SYNC_IMPL_LIKELY(old != TASK_PARKED))
        return (struct sync_unpark_handle){old == SYNC_WAKEUP_SLEEPING ? &wakeup->state : NULL,
                                           wake_thread, NULL};
    /* Pairs with the release in sync_wakeup_park_task(), whose sequence our change continues. */
    (void)SYNC_IMPL_LOAD(&wakeup->state, ACQUIRE);
    SYNC_TELL_TSAN_ACQUIRE(&wakeup->parked);
    return (struct sync_unpark_handle){&wakeup->state, wake_thread, wakeup->parked};
}

struct sync_unpark_handle sync_wakeup_signal(struct sync_wakeup *wakeup,
                                             enum sync_wakeup_state signal)
{
    sync_thread_waker_t *wake_thread = wakeup->wake_thread;

    SYNC_ASSERT(sync_is_signal(signal));
    SYNC_TELL_TSAN_RELEASE(&wakeup->state);
    /* Pairs with the acquire in sync_wakeup_state(). */
    const uint32_t old = SYNC_IMPL_EXCHANGE(&wakeup->state, (uint32_t)signal, RELEASE);
    return handle_for(wakeup, old, wake_thread);
}

bool sync_wakeup_interrupt(struct sync_wakeup *wakeup)
{
    /* Pairs with the acquire in sync_wakeup_prepare(). */
    const uint32_t old = SYNC_IMPL_FETCH_AND(&wakeup->state, ~(uint32_t)TASK_PARKED, RELEASE);

    return sync_wakeup_deliver(handle_for(wakeup, old, wakeup->wake_thread));
}
