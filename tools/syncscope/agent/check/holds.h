/* A thread's list of holds. Only the last three calls may be made about another thread. */
#ifndef SYNCSCOPE_AGENT_CHECK_HOLDS_H
#define SYNCSCOPE_AGENT_CHECK_HOLDS_H

#include <string.h>

#include "agent/check/threads.h"

static inline struct hold *own_holds(const struct checked_thread *thread)
{
    return atomic_load_explicit(&thread->holds, memory_order_relaxed);
}

static inline size_t own_hold_count(const struct checked_thread *thread)
{
    return atomic_load_explicit(&thread->hold_count, memory_order_relaxed);
}

static inline void set_hold_count(struct checked_thread *thread, size_t count)
{
    /* Pairs with the acquire in thread_hold_count(). */
    atomic_store_explicit(&thread->hold_count, count, memory_order_release);
}

/* A reader may get a mixture of two holds. Each of its pointers is still safe to follow. */
static inline void store_hold(struct hold *place, const struct hold *hold)
{
    __atomic_store_n(&place->address, hold->address, __ATOMIC_RELAXED);
    __atomic_store_n(&place->object, hold->object, __ATOMIC_RELAXED);
    /* Pairs with the acquire in thread_hold(). */
    __atomic_store_n(&place->site, hold->site, __ATOMIC_RELEASE);
    __atomic_store_n(&place->serial, hold->serial, __ATOMIC_RELAXED);
    __atomic_store(&place->mode, (struct lock_mode *)&hold->mode, __ATOMIC_RELAXED);
    __atomic_store_n(&place->flags, hold->flags, __ATOMIC_RELAXED);
}

/* There must be room. */
static inline void holds_push(struct checked_thread *thread, const struct hold *hold)
{
    const size_t count = own_hold_count(thread);
    struct hold *place = &own_holds(thread)[count];

    /* In a loop it is still there, and each store would delay the next atomic instruction. */
    if (place->serial != hold->serial || place->site != hold->site ||
        memcmp(&place->mode, &hold->mode, sizeof hold->mode) != 0 || place->flags != hold->flags)
        store_hold(place, hold);
    thread->held_weight += hold_weight(hold);
    set_hold_count(thread, count + 1);
}

/* Past so many, a hold is found by its object's `number`, and not by a search. */
enum {
    FEW_HOLDS = 16
};

/* As holds_push(), but it makes room. Returns false if there is no memory. */
bool holds_add(struct checked_thread *thread, const struct hold *hold);

/* The newest on that lock, valid or not. NULL if there is none. */
struct hold *holds_find(struct checked_thread *thread, const volatile void *address,
                        struct lock_mode mode);

/* The newest takes its place. */
void holds_remove(struct checked_thread *thread, struct hold *hold);

/*
 * Removes those that are void, or have any of the flags, or are of that kind. The rest then have
 * their objects.
 */
void holds_purge(struct checked_thread *thread, uint32_t flags, enum kind kind);

/* Go from the last to the first, so as not to miss one that is moved meanwhile. */
size_t thread_hold_count(const struct checked_thread *thread);
struct hold thread_hold(const struct checked_thread *thread, size_t index);

/* Some thread with a valid hold on the object, or NULL. It takes time for each thread. */
struct checked_thread *find_holder(const struct known_object *object, struct hold *hold);

#endif
