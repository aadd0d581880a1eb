/* libsync reports its own waits: every copy in the process asks for this observer as it loads. */
#include <sync/observer.h>

#include "agent/events.h"

static struct object object_of(const sync_observer_event_t *event)
{
    struct object object = {event->key.address, KIND_SYNC_PARK, .name = event->name};

    switch (event->key.kind) {
    case SYNC_PARK_KIND_ATOMIC:
        object.kind = KIND_SYNC_ATOMIC;
        break;
    case SYNC_PARK_KIND_MICROLOCK:
        object.kind = KIND_SYNC_MICROLOCK;
        break;
    case SYNC_PARK_KIND_CONDVAR:
        object.kind = KIND_SYNC_CONDVAR;
        break;
    case SYNC_PARK_KIND_ONCE:
        object.kind = KIND_SYNC_ONCE;
        break;
    case SYNC_PARK_KIND_SEMAPHORE:
        object.kind = KIND_SYNC_SEMAPHORE;
        break;
    case SYNC_PARK_KIND_LATCH:
        object.kind = KIND_SYNC_LATCH;
        break;
    case SYNC_PARK_KIND_RWLOCK_READ:
    case SYNC_PARK_KIND_RWLOCK_WRITE:
    case SYNC_PARK_KIND_RWLOCK_DRAIN:
        object.kind = KIND_SYNC_RWLOCK;
        break;
    default:
        if (event->key.kind - SYNC_PARK_KIND_BITLOCK < 64) {
            object.kind = KIND_SYNC_BITLOCK;
            object.bit = (uint8_t)(event->key.kind - SYNC_PARK_KIND_BITLOCK);
        }
    }
    return object;
}

static void on_event(void *context, const sync_observer_event_t *event)
{
    (void)context;
    /* Both events of a wait are one object on the waiter's stack. */
    if (event->type == SYNC_OBSERVED_WAIT_BEGAN) {
        event_wait_begins(event, &(struct wait){object_of(event), .began = event->began});
    } else if (event->type == SYNC_OBSERVED_WAIT_ENDED) {
        *event->enough = event_wait_ends(event, event->timed_out ? WAIT_GAVE_UP : WAIT_DONE);
    } else if (event->type == SYNC_OBSERVED_RELEASED) {
        *event->enough = event_releases(&(struct release){.object = object_of(event)});
    }
}

const sync_observer_t *sync_preloaded_observer(void)
{
    static const sync_observer_t observer = {on_event, NULL};

    return &observer;
}

/* The linker gives the agent's own copy of libsync this one. */
const sync_observer_t *__wrap_sync_preloaded_observer(void)
{
    return NULL;
}
