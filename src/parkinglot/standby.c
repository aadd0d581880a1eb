#include "parkinglot/standby.h"

#include "parkinglot/keys.h"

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

enum sync_waiter_state sync_standby_sleep(struct sync_standby *standby, struct sync_waiter *self,
                                          const struct sync_sleep *object, size_t ahead,
                                          int64_t deadline)
{
    if (standby->has_timed_out) {
        struct release_wait wait = {self, object};
        uint32_t sleeping = SYNC_WAITER_SLEEPING;

        /*
         * We are about to sleep on another word, so a waker need not make a system call for this.
         */
        (void)SYNC_IMPL_CAS(&self->state, &sleeping, SYNC_WAITER_WAITING, RELAXED, RELAXED);
        (void)sync_park_while(
            &(struct sync_sleep){sync_release_key(object->key), awaits_release, &wait, true},
            deadline);
    }
    if (!standby->timeout)
        standby->timeout = SYNC_STANDBY_TIME * (int64_t)ahead;

    const int64_t look_at = sync_deadline_after(standby->timeout).nanoseconds;
    const enum sync_waiter_state state = sync_waiter_sleep(self, sync_earlier(look_at, deadline));

    standby->has_timed_out = !sync_is_signal(state) && look_at < deadline;
    if (standby->has_timed_out)
        standby->timeout *= STANDBY_GROWTH;
    return state;
}
