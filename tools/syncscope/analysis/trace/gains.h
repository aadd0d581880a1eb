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
 * Sets the gains of the chief holders in `profile`. The history is of one of its processes, or NULL
 * if that was too long to keep, and `span` is for how long that was recorded. The nodes that have
 * the same number in `groups` are one holder, and the history must refer to them by that number.
 */
void estimate_gains(struct profile *profile, const uint32_t *groups, const struct history *history,
                    int64_t span);

#endif
