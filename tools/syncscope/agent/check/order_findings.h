/* Reports lock-order inversions. Call these inside the guard. */
#ifndef SYNCSCOPE_AGENT_CHECK_ORDER_FINDINGS_H
#define SYNCSCOPE_AGENT_CHECK_ORDER_FINDINGS_H

#include "agent/check/cycle.h"
#include "agent/check/threads.h"

cycle_callback_t report_cycle;

/*
 * The thread has read-locked an rwlock that prefers writers, and already had the hold `held` on it.
 * A writer that came between the two would deadlock with it.
 */
void report_reread(struct checked_thread *thread, const struct hold *held,
                   const struct hold *taken);

#endif
