/* Prints a report's strings, stacks and locks as text. */
#ifndef SYNCSCOPE_REPORT_PROFILE_NAMES_H
#define SYNCSCOPE_REPORT_PROFILE_NAMES_H

#include <stdio.h>

#include "model/report.h"

#define PRINT(...) (void)fprintf(out, __VA_ARGS__)

void put_name(const struct report *report, FILE *out, uint64_t string);

/* The call's function and its place, and the end of the line. */
void put_location(const struct report *report, FILE *out, uint32_t call);

/* An indented line for each of the program's own frames, up to the options' depth. */
void put_stack(const struct report *report, FILE *out, uint32_t call);

/* A library's function that the program has called, without the prefixes of glibc's inner names. */
void put_callee(const struct report *report, FILE *out, uint32_t function);

/* "queue_lock (mutex)". */
void put_lock(const struct report *report, FILE *out, uint32_t row);

#endif
