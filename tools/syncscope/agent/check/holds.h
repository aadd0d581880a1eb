/*
 * The locks that a thread holds. Only the last three functions may be called about another thread.
 */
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

/*
 * A concurrent reader may get a mixture of two holds. Each of its pointers is still safe to follow.
 */
static inline void store_hold(struct hold *stored, const struct hold *hold)
{
    __atomic_store_n(&stored->address, hold->address, __ATOMIC_RELAXED);
    __atomic_store_n(&stored->object, hold->object, __ATOMIC_RELAXED);
    /* Pairs with the acquire in thread_hold(). */
    __atomic_store_n(&stored->site, hold->site, __ATOMIC_RELEASE);
    __atomic_store_n(&stored->serial, hold->serial, __ATOMIC_RELAXED);
    __atomic_store(&stored->mode, (struct lock_mode *)&hold->mode, __ATOMIC_RELAXED);
    __atomic_store_n(&stored->flags, hold->flags, __ATOMIC_RELAXED);
}

/* The array must have room for it. */
static inline void holds_push(struct checked_thread *thread, const struct hold *hold)
{
    const size_t count = own_hold_count(thread);
    struct hold *stored = &own_holds(thread)[count];

    /*
     * In a loop the same hold is still there from last time. Skip the stores then, because they
     * would delay the next atomic instruction.
     */
    if (stored->serial != hold->serial || stored->site != hold->site ||
        memcmp(&stored->mode, &hold->mode, sizeof hold->mode) != 0 || stored->flags != hold->flags)
        store_hold(stored, hold);
    thread->holds_hash += hold_hash(hold);
    set_hold_count(thread, count + 1);
}

/* With more holds than this, a hold is found through its object's `hold_index`, with no search. */
enum {
    FEW_HOLDS = 16
};

/* As holds_push(), but it makes room. Returns false if there is no memory. */
bool holds_add(struct checked_thread *thread, const struct hold *hold);

/*
 * The last valid hold in the list on that lock, or else an invalid one. NULL if there is neither.
 */
struct hold *holds_find(struct checked_thread *thread, const volatile void *address,
                        struct lock_mode mode);

/* The last hold is moved into the gap, so the list is not always in order of acquisition. */
void holds_remove(struct checked_thread *thread, struct hold *hold);
void holds_remove_all(struct checked_thread *thread);

/*
 * Removes the holds that are invalid, have any of `flags`, or are of `kind` (KIND_COUNT for none).
 * Each that remains then has its object.
 */
void holds_purge(struct checked_thread *thread, uint32_t flags, enum kind kind);

/* Read the holds from the last to the first, so as not to miss one that is moved meanwhile. */
size_t thread_hold_count(const struct checked_thread *thread);
struct hold thread_hold(const struct checked_thread *thread, size_t index);

/* Some thread with a valid hold on the object, or NULL. It reads every thread's holds. */
struct checked_thread *find_holder(const struct known_object *object, struct hold *hold);

#endif
