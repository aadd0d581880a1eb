/* The checker's reading of the events that end an object's life, and of calls that come after. */
#include "agent/check/destruction.h"

#include "agent/check/emit.h"
#include "agent/check/faults.h"
#include "agent/check/holds.h"
#include "agent/check/waiting.h"
#include "agent/glibc.h"

enum {
    DESTROYED_BITS = 10
};

/* Where recent mutexes were destroyed, by the hash of their addresses. It only adds to a report. */
static struct destroyed_mutex {
    sync_microlock_t lock; /* which is only ever tried */
    struct destruction {
        const volatile void *mutex;
        const struct stack *site;
        struct thread_identity who;
    } last;
} destroyed[1 << DESTROYED_BITS];

static void judge_held(struct known_object *object, struct lock_mode mode, enum discarding how)
{
    const volatile void *lock = object_address(object);
    struct hold hold;

    if (mode.kind == KIND_ONCE || (how != DISCARD_UNMAPS && !lock_may_be_held(lock, mode.kind)))
        return;

    /* A shared lock outlives our mapping of it. */
    struct checked_thread *holder = find_holder(object, &hold);
    if (holder && thread_life(holder) == LIFE_ALIVE && thread_register() &&
        !(how == DISCARD_UNMAPS && (hold.flags & HOLD_SHARED)))
        report_deed(this_thread,
                    (struct deed){FINDING_DESTROY_HELD, CAUSE_USUAL,
                                  how == DISCARD_DESTROYS ? EVENT_DESTROYS : EVENT_FREES, lock,
                                  mode, holder});
}

static void judge_waited_for(struct known_object *object, struct lock_mode mode,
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
static void judge_discard(void *context, struct known_object *object)
{
    const enum discarding how = *(enum discarding *)context;
    const struct lock_mode mode = object_mode(object, false);

    if (object_address(object) && how != DISCARD_REPLACES)
        (kind_is_idle(mode.kind) ? judge_waited_for : judge_held)(object, mode, how);
}

void event_discards(const volatile void *start, size_t size, enum discarding how)
{
    struct guard guard;

    if (!objects_may_be_in((uintptr_t)start, size) || !guard_enter(&guard))
        return;
    objects_forget_range((uintptr_t)start, size, judge_discard, &how);
    guard_leave(&guard);
}

bool event_destroys_waited_for(const struct object *waited_for)
{
    struct guard guard;

    if (!guard_enter(&guard))
        return false;

    struct known_object *object = object_peek(waited_for->address, (uint16_t)waited_for->kind);
    const bool has_waiters = object && atomic_load_explicit(&object->number, memory_order_relaxed);
    if (has_waiters)
        judge_discard(&(enum discarding){DISCARD_DESTROYS}, object);
    guard_leave(&guard);
    return has_waiters || waited_for->shared;
}

__attribute__((noinline)) void event_destroys_mutex(const volatile void *mutex)
{
    const uintptr_t *slot = return_slot((uintptr_t)__builtin_dwarf_cfa());
    struct destroyed_mutex *entry = &destroyed[sync_impl_hash(mutex, DESTROYED_BITS)];
    struct guard guard;

    event_discards(mutex, 1, DISCARD_DESTROYS);
    if (!guard_enter(&guard))
        return;
    if (thread_register() && sync_microlock_trylock(&entry->lock)) {
        entry->last = (struct destruction){
            mutex, thread_find_habit(this_thread, slot, 0)->hold.site, this_thread->who};
        sync_microlock_unlock(&entry->lock);
    }
    guard_leave(&guard);
}

void report_use_after_destroy(struct checked_thread *thread, const volatile void *mutex)
{
    struct destroyed_mutex *entry = &destroyed[sync_impl_hash(mutex, DESTROYED_BITS)];
    const struct stack *stack = stack_capture(0);
    const struct lock_mode mode = {.kind = KIND_MUTEX};
    struct destruction last = {0};
    struct finding_builder finding;

    if (sync_microlock_trylock(&entry->lock)) {
        last = entry->last.mutex == mutex ? entry->last : last;
        sync_microlock_unlock(&entry->lock);
    }
    /* A lock call and the unlock after it are one mistake. */
    if (!finding_open(&finding, FINDING_USE_AFTER_DESTROY, CAUSE_USUAL,
                      last.mutex ? key_of_stacks(last.site, NULL) : (uintptr_t)mutex))
        return;
    finding_add_thread(&finding, thread, NULL);
    finding_add_event(&finding, EVENT_USES, mutex, mode, stack, (struct thread_identity){0});
    if (last.mutex) {
        finding_begin_thread(&finding, EVENT_THREAD, last.who);
        finding_add_event(&finding, EVENT_DESTROYS, mutex, mode, last.site,
                          (struct thread_identity){0});
    }
    finding_send(&finding);
}
