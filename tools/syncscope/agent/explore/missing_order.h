/*
 * Finds the ordering that a data race or a stale read lacks. If a thread has read an atomic that
 * another stored after some event, then a release there and an acquire here would have put that
 * event first. Only a run that is to be explained keeps such reads.
 */
#ifndef SYNCSCOPE_AGENT_EXPLORE_MISSING_ORDER_H
#define SYNCSCOPE_AGENT_EXPLORE_MISSING_ORDER_H

#include "agent/explore/thread_table.h"
#include "agent/stack.h"

struct store_origin {
    const struct explored_thread *thread; /* NULL for the value that a history begins with */
    uint32_t epoch;
    const struct stack *stack; /* or NULL */
    bool is_modification;      /* by a read-modify-write */
};

struct atomic_site {
    const struct stack *stack; /* NULL for none */
    bool modifies;             /* it is a read-modify-write */
};

/* A store that should release, and a load that should acquire. */
struct missing_order {
    struct atomic_site release, acquire;
};

/* The calling thread has read that store. */
void missing_order_note_read(const struct store_origin *store, const struct vector_clock *released,
                             bool acquires);

/* What would make that epoch of that thread happen before the calling thread's next event. */
struct missing_order missing_order_find(const struct explored_thread *thread, uint32_t epoch);

#endif
