/* A preloaded tool, which says when a latch is waited for, and when a lock is released. */
#include <stdio.h>

#include <sync/observer.h>

static void on_event(void *context, const sync_observer_event_t *event)
{
    (void)context;
    if (event->type == SYNC_OBSERVED_WAIT_BEGAN && event->key.kind == SYNC_PARK_KIND_LATCH)
        printf("the agent saw a wait for %s\n", event->name);
    if (event->type == SYNC_OBSERVED_RELEASED && event->key.kind == SYNC_PARK_KIND_MICROLOCK)
        puts("released");
}

const sync_observer_t *sync_preloaded_observer(void)
{
    static const sync_observer_t observer = {on_event, NULL};

    return &observer;
}
