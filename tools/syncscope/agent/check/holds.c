/* The array of a thread's holds, which its owner changes with no lock while others read it. */
#include "agent/check/holds.h"

#include <string.h>

#include "agent/check/objects.h"
#include "base/arena.h"

/* The old array is never freed, since another thread may be reading it. */
static bool make_room(struct checked_thread *thread)
{
    const size_t room = thread->hold_room ? 2 * thread->hold_room : FEW_HOLDS;
    struct hold *larger = arena_allocate(room * sizeof *larger);

    if (!larger)
        return false;
    if (thread->hold_room)
        memcpy(larger, own_holds(thread), own_hold_count(thread) * sizeof *larger);
    /* Pairs with the acquire in thread_hold(). */
    atomic_store_explicit(&thread->holds, larger, memory_order_release);
    thread->hold_room = room;
    return true;
}

static void record_index(const struct hold *hold, size_t index)
{
    if (hold->object && hold_is_valid(hold))
        atomic_store_explicit(&hold->object->hold_index, (uint32_t)index, memory_order_relaxed);
}

bool holds_add(struct checked_thread *thread, const struct hold *hold)
{
    if (own_hold_count(thread) == thread->hold_room) {
        holds_purge(thread, 0, KIND_COUNT);
        if (2 * own_hold_count(thread) >= thread->hold_room && !make_room(thread))
            return false;
    }
    if (own_hold_count(thread) >= FEW_HOLDS)
        record_index(hold, own_hold_count(thread));
    holds_push(thread, hold);
    return true;
}

struct hold *holds_find(struct checked_thread *thread, const volatile void *address,
                        struct lock_mode mode)
{
    struct hold *holds = own_holds(thread);
    const size_t count = own_hold_count(thread);
    const struct known_object *object =
        count > FEW_HOLDS ? object_peek(address, tag_of(mode)) : NULL;
    const size_t likely =
        object ? atomic_load_explicit(&object->hold_index, memory_order_relaxed) : count;

    if (likely < count && hold_is_on(&holds[likely], address, mode))
        return &holds[likely];

    struct hold *found = NULL;
    for (size_t at = count; at-- > 0 && !(found && hold_is_valid(found));) {
        if (hold_is_on(&holds[at], address, mode))
            found = &holds[at];
    }
    return found;
}

void holds_remove(struct checked_thread *thread, struct hold *hold)
{
    const size_t last = own_hold_count(thread) - 1;

    thread->holds_hash -= hold_hash(hold);
    if (hold != &own_holds(thread)[last]) {
        store_hold(hold, &own_holds(thread)[last]);
        if (last >= FEW_HOLDS)
            record_index(hold, (size_t)(hold - own_holds(thread)));
    }
    set_hold_count(thread, last);
}

/* Fills in the hold's object if it has none. Returns false if the lock has been destroyed. */
static bool look_up_object(struct hold *hold)
{
    struct known_object *object =
        hold->object ? hold->object : object_find(hold->address, tag_of(hold->mode));

    __atomic_store_n(&hold->object, object, __ATOMIC_RELAXED);
    return object && hold_is_valid(hold);
}

void holds_purge(struct checked_thread *thread, uint32_t flags, enum kind kind)
{
    for (size_t at = own_hold_count(thread); at-- > 0;) {
        struct hold *hold = &own_holds(thread)[at];

        if (!look_up_object(hold) || (hold->flags & flags) || hold->mode.kind == kind)
            holds_remove(thread, hold);
    }
}

size_t thread_hold_count(const struct checked_thread *thread)
{
    /* Pairs with the release in set_hold_count(). */
    return atomic_load_explicit(&thread->hold_count, memory_order_acquire);
}

struct hold thread_hold(const struct checked_thread *thread, size_t index)
{
    /* The acquires pair with the releases in make_room() and store_hold(). */
    struct hold *stored = &atomic_load_explicit(&thread->holds, memory_order_acquire)[index];
    struct hold hold = {
        .address = __atomic_load_n(&stored->address, __ATOMIC_RELAXED),
        .object = __atomic_load_n(&stored->object, __ATOMIC_RELAXED),
        .site = __atomic_load_n(&stored->site, __ATOMIC_ACQUIRE),
        .serial = __atomic_load_n(&stored->serial, __ATOMIC_RELAXED),
        .flags = __atomic_load_n(&stored->flags, __ATOMIC_RELAXED),
    };

    __atomic_load(&stored->mode, &hold.mode, __ATOMIC_RELAXED);
    /* An element of a newly grown array may not have been filled yet. */
    if (!hold.address || !look_up_object(&hold))
        hold.serial = 0;
    return hold;
}

struct checked_thread *find_holder(const struct known_object *object, struct hold *hold)
{
    for (struct checked_thread *thread = threads_first(); thread; thread = thread->next) {
        for (size_t at = thread_hold_count(thread); at-- > 0;) {
            *hold = thread_hold(thread, at);
            if (hold->object == object && hold_is_valid(hold))
                return thread;
        }
    }
    return NULL;
}

void holds_remove_all(struct checked_thread *thread)
{
    while (own_hold_count(thread))
        holds_remove(thread, &own_holds(thread)[own_hold_count(thread) - 1]);
}
