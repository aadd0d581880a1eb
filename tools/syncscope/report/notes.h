/* Words a report's notes, which tell the reader what the figures leave out or only estimate. */
#ifndef SYNCSCOPE_REPORT_NOTES_H
#define SYNCSCOPE_REPORT_NOTES_H

#include "model/report.h"

/* For the modules whose files have gone or changed. `profile` is either of the report's two. */
void note_missing_modules(struct report *report, const struct profile *profile);

/* For everything else. Call it after the profiles have been aggregated. */
void note_missing_data(struct report *report);

#endif
