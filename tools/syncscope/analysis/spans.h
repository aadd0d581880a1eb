/* Adds a profile's timeline to a report, and finds the release that ended each wait. */
#ifndef SYNCSCOPE_ANALYSIS_SPANS_H
#define SYNCSCOPE_ANALYSIS_SPANS_H

#include "analysis/naming.h"

void add_spans(const struct naming *naming);

#endif
