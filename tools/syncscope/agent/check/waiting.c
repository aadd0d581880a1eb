/* The checker's handlers for the events of waits and wakes. */
#include "agent/check/call_sites.h"
#include "agent/check/holds.h"
#include "agent/check/misuse.h"
#include "agent/check/objects.h"
#include "agent/check/thread_lifecycle.h"
#include "agent/check/watchdog.h"
#include "agent/collector.h"
#include "agent/events.h"
#include "agent/glibc.h"
#include "agent/registry.h"

static struct known_object *get_object(const struct object *object)
{
    const uint16_t tag = tag_of((struct lock_mode){(uint8_t)object->kind, .bit = object->bit});
    struct known_object *known = object_peek(object->address, tag);

    return known || !object->address ? known : object_get(object->address, tag, NULL);
}

static void count_waiters(struct known_object *object, uint64_t serial, int more)
{
    if (object && object_serial(object) == serial)
        atomic_fetch_add_explicit(&object->waiter_count, (uint32_t)more, memory_order_relaxed);
}

static void pop_wait(struct checked_thread *thread) SYNC_REQUIRES(thread->lock)
{
    const struct open_wait *wait = &thread->waits[wait_stack_pop(&thread->wait_stack)];

    count_waiters(wait->counted_in, wait->serial, -1);
}

static void push_wait(struct checked_thread *thread, const void *token, struct open_wait *wait)
{
    struct wait_stack *stack = &thread->wait_stack;

    sync_microlock_lock(&thread->lock);
    /* A wait whose frame does not enclose the new one has been left by longjmp. */
    while (stack->depth && (wait_stack_is_full(stack) || !wait_stack_encloses(stack, token)))
        pop_wait(thread);
    wait->id = ++thread->waits_begun;
    thread->waits[wait_stack_push(stack, token)] = *wait;
    sync_microlock_unlock(&thread->lock);
}

static void begin_wait(struct checked_thread *thread, const void *token, const struct wait *wait)
{
    const struct object *object = &wait->object;
    struct open_wait open = {
        .stack = stack_capture(0),
        .address = object->address,
        .mutex = wait->mutex,
        .joined = wait->thread,
        .mode = {(uint8_t)object->kind, object->bit, wait->reads, wait->timed},
        .yields_to_writer = object->kind != KIND_RWLOCK || rwlock_prefers_writers(object->address),
        .shared = object->shared,
        .destroys = wait->destroys,
        .deadline = wait->mutex && wait->timed ? *wait->deadline : (struct timespec){0},
        .clock = wait->clock,
        .barrier_size = object->kind == KIND_BARRIER ? barrier_size(object->address) : 0,
    };
    struct known_object *known =
        kind_is_idle(object->kind) || object->name ? get_object(object) : NULL;

    if (known && object->name)
        object_set_name(known, object->name);
    if (known && kind_is_idle(object->kind) && !wait->destroys) {
        if (object->kind == KIND_CONDVAR || object->kind == KIND_BARRIER)
            open.event_count = object_count_events(known, object->kind == KIND_BARRIER, NULL);
        open.counted_in = known;
        open.serial = object_serial(known);
        count_waiters(known, open.serial, 1);
    }
    push_wait(thread, token, &open);
}

void event_wait_begins(const void *token, const struct wait *wait)
{
    struct guard guard;

    if (!guard_enter(&guard))
        return;

    struct checked_thread *thread = thread_register();
    if (thread)
        begin_wait(thread, token, wait);

    /*
     * A lone thread has no collector to watch it. It checks its own wait before it starts one,
     * because that calls malloc, and the lock that it wants may be the allocator's.
     */
    const bool needs_watching = thread && !wait->timed && registry_is_single_threaded() &&
                                (kind_is_idle(wait->object.kind) || !watchdog_check_lone_thread());
    guard_leave(&guard);
    if (needs_watching)
        collector_start();
}

/*
 * glibc fails a writer's relock of an rwlock with EDEADLK. Few programs test the result, so they
 * carry on as if they had the lock twice.
 */
static void check_refused_relock(struct checked_thread *thread, const struct open_wait *wait)
{
    const struct hold *hold = holds_find(thread, wait->address, wait->mode);

    if (hold && hold_is_valid(hold) && !hold->mode.reads)
        report_relock(thread, wait->address, wait->mode, CAUSE_REFUSED);
}

static void end_wait(struct checked_thread *thread, unsigned level, enum wait_outcome outcome)
{
    const struct open_wait *wait = &thread->waits[level];

    sync_microlock_lock(&thread->lock);
    while (thread->wait_stack.depth > level)
        pop_wait(thread);
    sync_microlock_unlock(&thread->lock);
    if (outcome == WAIT_VOID && wait->mode.kind == KIND_RWLOCK)
        check_refused_relock(thread, wait);
    if (outcome == WAIT_GAVE_UP && !kind_is_idle(wait->mode.kind))
        check_failed_call(thread, wait->address, wait->mode, true);
}

bool event_wait_ends(const void *token, enum wait_outcome outcome)
{
    struct checked_thread *thread = this_thread;
    struct guard guard;
    unsigned level;

    if (!thread || !guard_enter(&guard))
        return false;
    if (wait_stack_find(&thread->wait_stack, token, &level))
        end_wait(thread, level, outcome);
    guard_leave(&guard);
    return false;
}

/* Records who woke a condvar, a semaphore or the like. Unlocks are handled in locking.c. */
__attribute__((noinline)) bool event_releases(const struct release *release)
{
    const uintptr_t *slot = return_slot((uintptr_t)__builtin_dwarf_cfa());
    struct guard guard;

    if (!kind_is_idle(release->object.kind) || !guard_enter(&guard))
        return true;

    struct checked_thread *thread = thread_register();
    struct known_object *object = get_object(&release->object);
    const uint64_t wakes = release->wakes_all ? UINT64_C(1) << 32 : 1;

    /* A thread's last key destructors run after it has given up its record. */
    if (object && !thread) {
        (void)object_count_events(object, wakes, NULL);
    } else if (object) {
        const struct stack *site =
            call_site_find(thread, slot, (uintptr_t)release->object.kind)->hold.site;
        const bool wakes_nobody =
            !release->may_have_unseen_waiters &&
            atomic_load_explicit(&object->waiter_count, memory_order_relaxed) == 0;

        (void)object_count_events(object, wakes,
                                  &(struct last_wake){site, thread->who, wakes_nobody});
    }
    guard_leave(&guard);
    return true;
}

void event_creates_thread(const void *token)
{
    (void)token;
}

void event_thread_starts(__attribute__((unused)) const void *token)
{
    struct guard guard;

    if (!guard_enter(&guard))
        return;
    (void)thread_register();
    guard_leave(&guard);
}
