/*
 * Dynamic partial-order reduction, with source sets and sleep sets (Abdulla, Aronis, Jonsson and
 * Sagonas 2014). From the log of one run it works out the next, so that together the runs include
 * one of each class of schedules that differ only in the order of transitions that commute.
 *
 * The search is depth first. It keeps only the path to the current run, so its memory depends on
 * the length of a run, and not on their number.
 */
#ifndef SYNCSCOPE_HOST_DPOR_H
#define SYNCSCOPE_HOST_DPOR_H

#include "model/transition_log.h"

struct dpor;

/* Prepares the log for the first run. */
struct dpor *dpor_begin(struct transition_log *log);

/* The log is that of a run, and is closed. Prepares it for the next, or returns false if none is.
 */
bool dpor_advance(struct dpor *dpor);

void dpor_free(struct dpor *dpor);

#endif
