#include "wait/standby.h"

#include "wait/keys.h"

/* A wait has few timeouts however long it lasts, and none is much longer than the wait so far. */
#define STANDBY_GROWTH 4

struct release_wait {
    struct sync_waiter *self;
    const struct sync_sleep *object;
};

static bool awaits_release(void *context)
{
    const struct release_wait *wait = context;

    return !sync_is_signal(sync_waiter_state(wait->self)) &&
           wait->object->is_blocked(wait->object->context);
}

enum sync_wakeup_state sync_standby_sleep(struct sync_standby *standby, struct sync_waiter *self,
                                          const struct sync_sleep *object, size_t ahead,
                                          int64_t deadline)
{
    if (standby->has_timed_out) {
        struct release_wait wait = {self, object};
        uint32_t sleeping = SYNC_WAKEUP_SLEEPING;

        /* We are about to park on another wakeup, so a waker of this one need not unpark it. */
        (void)SYNC_IMPL_CAS(&self->wakeup.state, &sleeping, SYNC_WAKEUP_WAITING, RELAXED, RELAXED);
        (void)sync_sleep_while(
            &(struct sync_sleep){sync_release_key(object->key), awaits_release, &wait, true},
            deadline);
    }
    if (!standby->timeout)
        standby->timeout = SYNC_STANDBY_TIME * (int64_t)ahead;

    const int64_t look_at = sync_deadline_after(standby->timeout).nanoseconds;
    const enum sync_wakeup_state state = sync_sleep_queued(self, sync_earlier(look_at, deadline));

    standby->has_timed_out = !sync_is_signal(state) && look_at < deadline;
    if (standby->has_timed_out)
        standby->timeout *= STANDBY_GROWTH;
    return state;
}
