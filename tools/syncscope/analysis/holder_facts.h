/* Adds to a report what a profile knows of its holders' holds, beyond the waits that they caused.
 */
#ifndef SYNCSCOPE_ANALYSIS_HOLDER_FACTS_H
#define SYNCSCOPE_ANALYSIS_HOLDER_FACTS_H

#include "analysis/naming.h"

/*
 * Call these once the holders have their attributions. The first divides each of those into causes.
 * The second is for the new profile only, and adds hold times, idle waiting and gains.
 */
void add_causes(const struct naming *naming);
void add_holder_facts(const struct naming *naming);

#endif
