/*
 * Estimates how much sooner a process would end if one stack's holds took half as long, by
 * simulating its run with and without that change. The answer is a range. Whatever the trace cannot
 * show widens it, and the widest such doubt is named.
 */
#ifndef SYNCSCOPE_ANALYSIS_TRACE_GAINS_H
#define SYNCSCOPE_ANALYSIS_TRACE_GAINS_H

#include "analysis/trace/history.h"

enum {
    ESTIMATED_HOLDERS = 10
};

/*
 * Sets the gains of the chief holders in `profile`, whose rows the history refers to. `span` is for
 * how long the process was recorded. `history` is NULL if the run was too long to keep.
 */
void estimate_gains(struct profile *profile, const struct history *history, int64_t span);

#endif
