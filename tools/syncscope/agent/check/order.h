/*
 * The order in which locks are taken. Call these inside the guard.
 *
 * A thread that holds A and would wait for B makes an edge from A to B. A cycle of edges could
 * deadlock, with one thread on each, unless:
 *   - two of its edges were made under one *gate*: a third lock, which one of them held
 * exclusively;
 *   - or one edge only reads the lock that the next holds for reading, and never waits for readers.
 *
 * Once the edges that are made at some place in the code have closed a cycle, that place has been
 * reported. Past a budget, its later edges get only a little effort each, so one mistake over a
 * million locks takes linear time.
 */
#ifndef SYNCSCOPE_AGENT_CHECK_ORDER_H
#define SYNCSCOPE_AGENT_CHECK_ORDER_H

#include "agent/check/hold.h"

struct order_step {
    const struct known_object *from, *to;
    const struct stack *held_at, *taken_at;
    struct thread_identity who;
    bool from_reads, to_reads;
};

/* Gets the steps of a cycle in order, the new one first. It runs under the graph's lock. */
typedef void cycle_sink_t(const struct order_step *steps, size_t count);

struct order_result {
    bool closed_cycle;
    enum cause limit; /* CAUSE_USUAL if nothing was left out */
};

/*
 * Adds the edges from `held`, which are valid and not on `taken`'s lock. The sink gets one new
 * cycle at most, and none from a hold that is HOLD_INVERTED or outside one: those come of the same
 * mistake.
 */
struct order_result order_note(const struct hold *held, size_t count, const struct hold *taken,
                               const struct thread_identity *who, cycle_sink_t *sink);

/* Drops the edges of an object that has gone. Returns false if it could not. */
bool order_forget(struct known_object *object);

/* Before a fork, and after it in both processes. No edge is half made between the two. */
void order_pause(void);
void order_resume(void);

#endif
