/* What `check`, `profile` and `report` say about a run, apart from findings and profiles. */
#ifndef SYNCSCOPE_REPORT_RUN_OUTPUT_H
#define SYNCSCOPE_REPORT_RUN_OUTPUT_H

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

#include "model/report.h"

/* A line for each program that did not load the agent. `heading` is such as "NOT CHECKED". */
void print_missed_programs(char *const *names, size_t count, const char *heading, FILE *out);

/* For a program that died of SIGSYS. */
void print_seccomp_hint(FILE *out);

/* What `check` has done about a hang. */
void print_hang_was_ended(bool has_timed_out, FILE *out);
void print_hang_is_left(pid_t process, FILE *out);

/* For when the program has ended, and descendants of it have not. */
void print_check_goes_on(FILE *out);

/* `error` is an errno. */
void print_json_failure(int error, FILE *out);

/* The fields of the document of `check --json` that are about the run as a whole. */
struct check_state {
    char *const *missed_programs;
    size_t missed_count;
    bool is_running, is_conclusive;
};

/* Adds those fields to `findings`, which is an object with the other fields, and returns it. */
json_t *check_document(json_t *findings, struct check_state state);

void print_profile_failure(const char *path, const char *reason, FILE *out);

/* The report as text, set apart from the program's own output. */
void print_profile_summary(const struct report *report, FILE *out);

/* Suggests commands that show the profile. `goes_on` says that descendants are still recorded. */
void print_profile_next_steps(const char *path, bool goes_on, FILE *out);

/* Only the report's notes, a line each. */
void print_report_notes(const struct report *report, FILE *out);

#endif
