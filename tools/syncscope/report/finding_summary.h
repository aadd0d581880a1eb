/* The sentence that opens a finding, in both the text and the JSON, and says what is wrong. */
#ifndef SYNCSCOPE_REPORT_FINDING_SUMMARY_H
#define SYNCSCOPE_REPORT_FINDING_SUMMARY_H

#include "model/finding.h"

enum {
    /* The text spells out each edge of a cycle up to this length, and condenses a longer one. */
    MAX_SPELLED_OUT_CYCLE = 3
};

/* The result is not escaped. The caller frees it. */
char *finding_summary(const struct finding *finding);

#endif
