/* The findings and notes that come of a survey. Call these inside the guard. */
#ifndef SYNCSCOPE_AGENT_CHECK_HANGS_H
#define SYNCSCOPE_AGENT_CHECK_HANGS_H

#include "agent/check/survey.h"

enum hang {
    HANG_FOR_EVER,
    HANG_WITH_TIMER, /* so it is only a note */
    HANG_AT_EXIT,    /* so the program need not be ended */
};

/* Each party's `blocker` is the next, and that of some party is `first`. */
void report_ring(const struct survey *survey, uint32_t first, enum hang hang);

/* The holder has ended, or is lost to fork. It is NO_ROW if it is lost, and we never saw its hold.
 */
void report_abandoned(const struct survey *survey, uint32_t waiter, uint32_t holder,
                      enum hang hang);

/* Every thread waits, and nothing can wake any. */
void report_standstill(const struct survey *survey);

/* The same, for the command to judge. This and the next return whether it will get the message. */
bool tell_all_blocked(const struct survey *survey, uint64_t key);

/* Lists the settled waits, and the holders of the locks among them. */
bool tell_waiting(const struct survey *survey);

/* Every thread waits, but something may yet wake one. */
void note_standstill(const struct survey *survey, enum cause cause);

void note_stall(const struct survey *survey, uint32_t waiter);

#endif
