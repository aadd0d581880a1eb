/* Sums the waits of a profile by named stack and by named lock, and blames them on holders. */
#ifndef SYNCSCOPE_ANALYSIS_AGGREGATE_H
#define SYNCSCOPE_ANALYSIS_AGGREGATE_H

#include "model/report.h"

/* Adds one of the report's two profiles, which must have been symbolized, to its tables. */
void aggregate_profile(struct report *report, enum side side);

#endif
