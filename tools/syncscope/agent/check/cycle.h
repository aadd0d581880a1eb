/* The search for a cycle in the lock-order graph. */
#ifndef SYNCSCOPE_AGENT_CHECK_CYCLE_H
#define SYNCSCOPE_AGENT_CHECK_CYCLE_H

#include "agent/check/edges.h"

struct order_step {
    const struct known_object *from, *to;
    const struct stack *held_at, *taken_at;
    struct thread_identity who;
    bool from_reads, to_reads;
};

/* Receives the steps of a cycle in order, the new edge first. It runs with `edges_lock` held. */
typedef void cycle_callback_t(const struct order_step *steps, size_t count);

struct order_result {
    bool closed_cycle;
    enum cause limit; /* why something went unchecked, or CAUSE_USUAL */
};

/*
 * Looks for a shortest cycle through the new edge that could deadlock. Call it with `edges_lock`
 * held. `on_cycle` may be NULL. A search that `is_optional` gives up early, with
 * CAUSE_SHORT_SEARCH.
 */
struct order_result cycle_find(struct edge *closing, cycle_callback_t *on_cycle, bool is_optional);

#endif
