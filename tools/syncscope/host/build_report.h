/* Runs the steps that turn one symbolized profile, or two, into a report. */
#ifndef SYNCSCOPE_HOST_BUILD_REPORT_H
#define SYNCSCOPE_HOST_BUILD_REPORT_H

#include "model/report.h"

/* `old_profile` is NULL unless it is a diff. The profiles must last until report_free(). */
void build_report(struct report *report, struct profile *profile, const struct profile *old_profile,
                  struct report_options options);

#endif
