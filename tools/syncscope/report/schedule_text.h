/* Prints the context switches that led an explored run to fail, as a numbered list. */
#ifndef SYNCSCOPE_REPORT_SCHEDULE_TEXT_H
#define SYNCSCOPE_REPORT_SCHEDULE_TEXT_H

#include <stdio.h>

#include "model/finding.h"

/* With a heading, if there are any switches. Prints nothing for NULL. */
void print_schedule(const struct finding_schedule *schedule, FILE *out);

#endif
