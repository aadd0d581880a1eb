/* Prints findings as text, for a terminal. */
#ifndef SYNCSCOPE_REPORT_FINDING_TEXT_H
#define SYNCSCOPE_REPORT_FINDING_TEXT_H

#include <stdio.h>

#include "model/finding.h"

/* The summary, then each thread with its events and their stacks. */
void print_finding(const struct finding *finding, FILE *out);

/* All of that but the summary. */
void print_finding_threads(const struct finding *finding, FILE *out);

/* From an inspection's list of all threads: those not yet shown, with equal stacks grouped. */
void print_other_threads(const struct finding *all, FILE *out);

/* As print_finding(), but never headed "note". `explore` counts whatever ends a run, even a crash.
 */
void print_failure(const struct finding *finding, FILE *out);

/* For a finding that has been printed and has since blocked a thread: prints only that thread. */
void print_finding_update(const struct finding *finding, FILE *out);

/* Prints only the stack of the finding's last event. Accepts NULL. */
void print_last_stack(const struct finding *finding, FILE *out);

/* `has_unchecked` says whether some program in the run did not load the agent. */
void print_finding_totals(const struct finding_totals *totals, bool has_unchecked, FILE *out);

#endif
