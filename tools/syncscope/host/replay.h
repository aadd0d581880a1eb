/*
 * Runs a program once under a given schedule, with its output shown and the checker on, and gathers
 * the agent's explanation of how the run ended.
 */
#ifndef SYNCSCOPE_HOST_REPLAY_H
#define SYNCSCOPE_HOST_REPLAY_H

#include "host/schedule.h"
#include "model/finding.h"

struct replay {
    struct result result;
    uint32_t diverged_at;    /* the step by which the run had left the schedule, or 0 */
    struct finding *finding; /* with its schedule; or NULL if the run did not fail */
    /* If the run was stopped in a system call: its number, and NULL or a finding with its stack. */
    long system_call;
    struct finding *blocked;
};

/* A process may call only one of these two, once. */
void replay_run(struct replay *replay, char **command, const struct schedule *schedule);

/* The user may run the program many times. Returns whether the last run followed the schedule. */
bool replay_under_gdb(char **command, const struct schedule *schedule);

#endif
