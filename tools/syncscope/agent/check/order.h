/*
 * The lock-order graph, which finds deadlocks that could happen but have not. Call this inside the
 * guard.
 *
 * A thread that holds A, and acquires B by a call that could have blocked, adds an edge from A to
 * B. A cycle of edges could deadlock, with one thread on each edge, except in two cases. Two of its
 * edges may have been made under the same *gate lock*: a third lock, which at least one of them
 * held exclusively. Or one edge may only read a lock that the next holds for reading, when readers
 * of that lock never wait for each other.
 *
 * Once an edge from some pair of call sites has closed a cycle, that pair has been reported. After
 * a shared budget is spent, its later edges get only a short search each. So one bug that involves
 * a million locks takes linear time.
 */
#ifndef SYNCSCOPE_AGENT_CHECK_ORDER_H
#define SYNCSCOPE_AGENT_CHECK_ORDER_H

#include "agent/check/cycle.h"
#include "agent/check/hold.h"

/*
 * Adds an edge from each of `held` to `taken`. The holds must be valid, and on other locks than
 * `taken`.
 *
 * `on_cycle` is called at most once. It is not called for an edge from a hold that is
 * HOLD_INVERTED, or was acquired before such a hold: those cycles come from the bug that was
 * already reported.
 */
struct order_result order_note(const struct hold *held, size_t count, const struct hold *taken,
                               const struct thread_identity *who, cycle_callback_t *on_cycle);

#endif
