/* Runs a program under one schedule, with its output, and gathers what the agent says of it. */
#ifndef SYNCSCOPE_HOST_REPLAY_H
#define SYNCSCOPE_HOST_REPLAY_H

#include "host/schedule.h"
#include "report/finding.h"

struct replay {
    struct result result;
    long system_call;       /* that it stopped for */
    uint32_t off_course_at; /* the step by which it had left the schedule, or 0 */
    json_t *blocked;        /* a finding whose one thread is in that call, or NULL */
    json_t *finding;        /* with its `switches`; or NULL if the run did not fail */
};

void replay_run(struct replay *replay, char **command, const struct schedule *schedule);

/* Returns whether its last run kept to the schedule, to the end. */
bool replay_under_gdb(char **command, const struct schedule *schedule);

/* For a failure that the agent has not explained. */
json_t *finding_of_ending(const char *program, uint32_t ending, int status);

#endif
