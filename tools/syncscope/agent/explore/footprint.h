/*
 * Records the footprint of the running transition, in an exhaustive search. In any other run these
 * functions do nothing.
 *
 * The search is sound only if every read or write of state that threads share is recorded here.
 * That includes the explorer's own state, wherever it decides what the program can do or see.
 */
#ifndef SYNCSCOPE_AGENT_EXPLORE_FOOTPRINT_H
#define SYNCSCOPE_AGENT_EXPLORE_FOOTPRINT_H

#include <stddef.h>

#include "agent/explore/thread_table.h"
#include "model/footprint.h"

/* These stand for state of the explorer's. */
#define STATE_OF_TIME ((const void *)1)
#define STATE_OF_KERNEL ((const void *)2)      /* descriptors, pending signals and random bytes */
#define STATE_OF_SEQ_CST ((const void *)3)     /* what seq_cst fences have made visible */
#define STATE_OF_UNSEEN_CODE ((const void *)4) /* which may use any atomic variable */

/* The queue of waiters that has that address, as opposed to the memory there. */
static inline const void *state_of_queue(const volatile void *address)
{
    return (const void *)~(uintptr_t)address;
}

/* NULL unless transitions are being logged. */
extern AGENT_HIDDEN struct footprint *running_footprint;

/* How many effects, as loops.h defines them, all threads have had. */
extern AGENT_HIDDEN uint64_t effect_count;

static inline void footprint_note_effect(struct explored_thread *thread)
{
    thread->last_effect = ++effect_count;
}

static inline struct extent extent_at(const volatile void *address, size_t size, bool is_written)
{
    return (struct extent){(uintptr_t)address, (uintptr_t)address + size, .is_written = is_written};
}

static inline void footprint_note(struct extent extent)
{
    if (running_footprint)
        footprint_add(running_footprint, extent);
}

static inline void footprint_read(const volatile void *address, size_t size)
{
    footprint_note(extent_at(address, size, false));
}

/* A write that is an effect. */
static inline void footprint_write(const volatile void *address, size_t size)
{
    if (running_footprint) {
        footprint_add(running_footprint, extent_at(address, size, true));
        footprint_note_effect(current_thread);
    }
}

/* It conflicts as a write of that object does, but a loop that only waits may do it. */
static inline void footprint_order(const volatile void *object)
{
    footprint_note(extent_at(object, 1, true));
}

/* The same, for a step that frees the object. `was_taken` says that no waiter could have had it. */
static inline void footprint_enable(const volatile void *object, bool was_taken)
{
    struct extent extent = extent_at(object, 1, true);

    extent.enables = was_taken;
    footprint_note(extent);
}

/* The transition conflicts with every other. */
static inline void footprint_cover_all(void)
{
    if (running_footprint)
        running_footprint->is_total = true;
}

#endif
