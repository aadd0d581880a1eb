/* The lines of a text report that say how long holds took, why, and what shorter ones would gain.
 */
#ifndef SYNCSCOPE_REPORT_HOLDER_TEXT_H
#define SYNCSCOPE_REPORT_HOLDER_TEXT_H

#include <stdio.h>

#include "model/report.h"

void put_hold_times(FILE *out, const struct hold_times *times);
void put_holder_facts(const struct report *report, FILE *out, const struct holder_facts *facts,
                      uint64_t blame);

/* These are also for other formats. */
const char *activity_name(enum activity activity);

/* Why a gain is not known, as a clause. NULL for DOUBT_NONE. */
const char *doubt_text(enum doubt doubt);

#endif
