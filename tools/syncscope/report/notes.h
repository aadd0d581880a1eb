/* What a reader must know before trusting a report. */
#ifndef SYNCSCOPE_REPORT_NOTES_H
#define SYNCSCOPE_REPORT_NOTES_H

#include "host/symbols.h"
#include "report/report.h"

void note_modules(struct report *report, const struct profile *profile,
                  const struct module_finding *findings);

/* Once the report has its charges. */
void note_gaps(struct report *report);

#endif
