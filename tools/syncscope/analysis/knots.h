/*
 * Finds who is stuck when some waits can be ended by any one of several threads. A cycle through
 * such a wait proves nothing, unless every other way out is stuck too. That is called a knot.
 *
 * Call this before the search in deadlock.h, and mark as unstable each wait that is not stuck.
 * Every candidate of that search is then a deadlock.
 */
#ifndef SYNCSCOPE_ANALYSIS_KNOTS_H
#define SYNCSCOPE_ANALYSIS_KNOTS_H

#include "analysis/wait_graph.h"

/*
 * Sets is_stuck[row] for each thread that is gone, or whose wait can never end. Time and memory are
 * linear in the graph's edges. Returns false if there is no memory.
 */
bool knots_find(const struct wait_graph *graph, bool *is_stuck);

#endif
