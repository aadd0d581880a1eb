/* libsync needs no wrappers. It asks for our callbacks as it loads, and reports its own events. */
#include <sync/condvar.h>
#include <sync/impl/tool.h>

#include "agent/inline_events.h"
#include "agent/logical.h"

/* A signal handler's reports nest inside those that it interrupts, and are the same fiber's. */
static AGENT_THREAD_LOCAL struct {
    unsigned depth;
    bool is_ignored;
} fiber_report;

static void on_fiber_step(const void *fiber, enum sync_impl_step step)
{
    if (step == SYNC_IMPL_TASK_REPORTS) {
        if (fiber_report.depth++ == 0)
            fiber_report.is_ignored = !event_fiber_enters(fiber);
        return;
    }
    if (fiber_report.depth == 1 && !fiber_report.is_ignored)
        event_fiber_leaves(fiber);
    if (--fiber_report.depth == 0)
        fiber_report.is_ignored = false;
}

static struct object object_of(sync_park_key_t key, const char *name)
{
    struct object object = {key.address, .name = name};

    object.kind = kind_of_park_kind(key.kind, &object.bit);
    return object;
}

static void on_event(void *context, const sync_observer_event_t *event)
{
    const struct object object = object_of(event->key, event->name);

    (void)context;
    if (fiber_report.is_ignored)
        return;
    /* Both events of a wait have one address, on the waiter's stack, which serves as its token. */
    if (event->type == SYNC_OBSERVED_WAIT_BEGAN) {
        event_wait_begins(event,
                          &(struct wait){object, .began = event->began,
                                         .timed = event->deadline.nanoseconds !=
                                                  sync_deadline_never().nanoseconds,
                                         .reads = event->key.kind == SYNC_PARK_KIND_RWLOCK_READ});
    } else if (event->type == SYNC_OBSERVED_WAIT_ENDED) {
        *event->enough = event_wait_ends(event, event->timed_out ? WAIT_GAVE_UP : WAIT_DONE);
    } else if (event->type == SYNC_OBSERVED_RELEASED) {
        *event->enough = event_releases(&(struct release){.object = object});
    }
}

/* Without an observer no waiter is counted. But a condvar that is being signalled has a count. */
static bool may_have_unseen_waiters(const struct object *object)
{
    const volatile sync_condvar_t *condvar = object->address;

    return !(event_subscriptions() & SUBSCRIBE_LIBSYNC_WAITS) &&
           (object->kind != KIND_SYNC_CONDVAR ||
            __atomic_load_n(&condvar->impl_waiters, __ATOMIC_RELAXED));
}

/* Only code that is built with -DSYNC_CHECKED reports the steps of locks. */
static void on_step(const volatile void *address, uint32_t kind, enum sync_impl_step step,
                    sync_impl_name_get_t *name_get)
{
    if (step == SYNC_IMPL_TASK_REPORTS || step == SYNC_IMPL_TASK_HAS_REPORTED) {
        on_fiber_step((const void *)address, step);
        return;
    }
    if (!(event_subscriptions() & SUBSCRIBE_LIBSYNC_LOCKING) || fiber_report.is_ignored)
        return;

    char name[SYNC_NAME_SIZE];
    const struct object object = object_of(sync_park_key(address, kind), name);
    const struct lock_mode mode = {(uint8_t)object.kind, object.bit,
                                   kind == SYNC_PARK_KIND_RWLOCK_READ,
                                   step == SYNC_IMPL_TOOK_BY_TRYING};

    /* Getting a name takes a lock, so a trylock or a wake, which may be in a handler, does not. */
    if ((step == SYNC_IMPL_TOOK || step == SYNC_IMPL_RELOCKS || step == SYNC_IMPL_DOES_NOT_HOLD) &&
        !guard_is_held && name_get(address, name))
        event_lock_is_named(&object);
    if (step == SYNC_IMPL_TOOK || step == SYNC_IMPL_TOOK_BY_TRYING)
        event_lock_is_acquired(address, mode);
    else if (step == SYNC_IMPL_GIVES_UP)
        event_unlock_begins(address, mode);
    else if (step == SYNC_IMPL_WAKES)
        (void)event_releases(
            &(struct release){.object = {address, .kind = object.kind},
                              .may_have_unseen_waiters = may_have_unseen_waiters(&object)});
    else if (step == SYNC_IMPL_RELOCKS || step == SYNC_IMPL_DOES_NOT_HOLD)
        event_lock_is_misused(address, mode, step == SYNC_IMPL_RELOCKS);
}

static void on_frames_switch(const sync_frames_t *frames)
{
    logical_frames = frames;
}

const sync_observer_t *sync_preloaded_observer(void)
{
    static const struct sync_impl_tool with_waits = {
        {on_event, SYNC_IMPL_TOOL_MARK}, true, on_step, on_frames_switch};
    static const struct sync_impl_tool without_waits = {
        {on_event, SYNC_IMPL_TOOL_MARK}, false, on_step, on_frames_switch};

    return event_subscriptions() & SUBSCRIBE_LIBSYNC_WAITS ? &with_waits.observer
                                                           : &without_waits.observer;
}

/* The agent's own copy of libsync is linked to this one, so that our locks are not reported. */
const sync_observer_t *__wrap_sync_preloaded_observer(void)
{
    return NULL;
}
