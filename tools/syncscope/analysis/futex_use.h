/* Tells what a profile's futexes were for, and which waiting nothing explains. */
#ifndef SYNCSCOPE_ANALYSIS_FUTEX_USE_H
#define SYNCSCOPE_ANALYSIS_FUTEX_USE_H

#include "analysis/naming.h"
#include "model/futex_signs.h"

/* The sign that the innermost frames of a waiter's stack show, or NULL. */
const struct futex_sign *futex_sign_of(const struct report *report, uint32_t waiter);

/* Lists the unseen waits, and the idle waits on futexes that show no sign. */
void add_unexplained_waits(const struct naming *naming);

#endif
