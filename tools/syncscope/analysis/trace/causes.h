/*
 * Divides the blame for each hold by what its holder was doing while others waited.
 *
 * Where the holder was itself waiting for a lock, that part goes to the holds of that lock which
 * were in its way, and so on along the chain. The trace gives those parts exactly. What is left is
 * a holder's own time, and is divided in proportion to the samples that fell into it.
 */
#ifndef SYNCSCOPE_ANALYSIS_TRACE_CAUSES_H
#define SYNCSCOPE_ANALYSIS_TRACE_CAUSES_H

#include "analysis/trace/history.h"

/* Set in a cause's node if it is a sample's. Every other row is the agent's. */
#define SAMPLED_NODE (UINT64_C(1) << 32)

struct hold_analysis {
    struct table causes; /* of struct hold_cause */
    struct table sites;  /* of struct hold_site, without sums of holds, and without gains */
};

struct hold_analysis hold_analysis_empty(void);
void hold_analysis_free(struct hold_analysis *analysis);

/* Adds what the history shows. */
void analyze_holds(struct hold_analysis *analysis, const struct history *history);

#endif
