/* A process in which every thread waits. Call these inside the guard. */
#ifndef SYNCSCOPE_AGENT_CHECK_STANDSTILL_H
#define SYNCSCOPE_AGENT_CHECK_STANDSTILL_H

#include "agent/check/survey.h"

/* All zero is none. */
struct standstill {
    uint64_t waits; /* a hash of them all */
    int64_t since;
    unsigned quiet_passes;
    enum answer asleep;    /* what /proc said last */
    enum cause note_cause; /* why a wait could still end, or CAUSE_USUAL */
    bool has_timer, told;
};

/*
 * Call it for each survey. `has_timer` is whether a timer's handler may yet run, and was found out
 * before the survey. Returns whether the process is wholly blocked, and so needs no note for each
 * wait.
 */
bool standstill_judge(struct standstill *standstill, const struct survey *survey, int64_t now,
                      bool has_timer, int64_t stall_time);

#endif
