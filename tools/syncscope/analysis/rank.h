/* Sorts the stacks and the locks of a report by their waiting time. */
#ifndef SYNCSCOPE_ANALYSIS_RANK_H
#define SYNCSCOPE_ANALYSIS_RANK_H

#include "model/report.h"

/* Fills in all of `rankings`. Call it once, after aggregate_profile(). */
void rank_report(struct report *report);

#endif
