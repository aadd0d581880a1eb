/* The checker's handlers for the events that destroy, free or unmap an object. */
#include "agent/check/destroyed_mutexes.h"
#include "agent/check/emit.h"
#include "agent/check/holds.h"
#include "agent/check/misuse.h"
#include "agent/check/objects.h"
#include "agent/check/thread_lifecycle.h"
#include "agent/check/waiters.h"
#include "agent/events.h"

static void check_not_held(struct known_object *object, struct lock_mode mode, enum discarding how)
{
    const volatile void *lock = object_address(object);
    struct hold hold;

    if (mode.kind == KIND_ONCE || (how != DISCARD_UNMAPS && !lock_may_be_held(lock, mode.kind)))
        return;

    /* A process-shared lock outlives this process's mapping of it. */
    struct checked_thread *holder = find_holder(object, &hold);
    if (holder && record_state(holder) == RECORD_ALIVE && thread_register() &&
        !(how == DISCARD_UNMAPS && (hold.flags & HOLD_SHARED)))
        report_misuse(this_thread,
                      (struct misuse){FINDING_DESTROY_HELD, CAUSE_USUAL,
                                      how == DISCARD_DESTROYS ? EVENT_DESTROYS : EVENT_FREES, lock,
                                      mode, holder});
}

static void check_no_waiters(struct known_object *object, struct lock_mode mode,
                             enum discarding how)
{
    const volatile void *address = object_address(object);
    struct open_wait wait;
    struct checked_thread *waiter = find_unwoken_waiter(object, mode.kind, &wait);
    struct finding_builder finding;

    if (!waiter || !thread_register())
        return;

    const struct stack *stack = stack_capture(0);
    if (!finding_open(&finding, FINDING_DESTROY_HELD, CAUSE_WAITERS, key_of_stacks(stack, NULL)))
        return;
    finding_add_thread(&finding, this_thread, NULL);
    finding_add_event(&finding, how == DISCARD_DESTROYS ? EVENT_DESTROYS : EVENT_FREES, address,
                      mode, stack, (struct thread_identity){0});
    finding_add_thread(&finding, waiter, NULL);
    finding_add_event(&finding, EVENT_WAITS, address, mode, wait.stack,
                      (struct thread_identity){0});
    finding_send(&finding);
}

/* `context` points to an enum discarding. */
static void check_discard(void *context, struct known_object *object)
{
    const enum discarding how = *(enum discarding *)context;
    const struct lock_mode mode = object_mode(object, false);

    if (object_address(object) && how != DISCARD_REPLACES)
        (kind_is_idle(mode.kind) ? check_no_waiters : check_not_held)(object, mode, how);
}

void event_discards(const volatile void *start, size_t size, enum discarding how)
{
    struct guard guard;

    if (!objects_may_be_in((uintptr_t)start, size) || !guard_enter(&guard))
        return;
    objects_forget_range((uintptr_t)start, size, check_discard, &how);
    guard_leave(&guard);
}

bool event_destroys_waited_for(const struct object *waited_for)
{
    struct guard guard;

    if (!guard_enter(&guard))
        return false;

    struct known_object *object = object_peek(waited_for->address, (uint16_t)waited_for->kind);
    const bool has_waiters =
        object && atomic_load_explicit(&object->waiter_count, memory_order_relaxed);
    if (has_waiters)
        check_discard(&(enum discarding){DISCARD_DESTROYS}, object);
    guard_leave(&guard);
    return has_waiters || waited_for->shared;
}

__attribute__((noinline)) void event_destroys_mutex(const volatile void *mutex)
{
    const uintptr_t *slot = return_slot((uintptr_t)__builtin_dwarf_cfa());
    struct guard guard;

    event_discards(mutex, 1, DISCARD_DESTROYS);
    if (!guard_enter(&guard))
        return;
    if (thread_register())
        remember_destroyed_mutex(this_thread, mutex, slot);
    guard_leave(&guard);
}
