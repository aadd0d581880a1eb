/*
 * A schedule: the scheduling choices of one run that differed from the default policy, and how that
 * run ended. model/control_block.h describes the policy.
 */
#ifndef SYNCSCOPE_HOST_SCHEDULE_H
#define SYNCSCOPE_HOST_SCHEDULE_H

#include "model/control_block.h"

/* All zero is empty. */
struct schedule {
    struct deviation *deviations; /* in the order of their steps */
    uint32_t count;
    struct conditions conditions;
    /* From the request and the result of its run. */
    uint32_t steps, max_steps, ending;
    int32_t status;
    uint32_t race; /* a file does not store it */
};

/* Replaces `schedule` with the one that the control block's last run followed. */
void schedule_take(struct schedule *schedule, const struct control_block *control);

/* Whether the run ended in the same way as the schedule's own run. */
bool schedule_ends_alike(const struct schedule *schedule, const struct result *result);

/* Whether the run crashed, hung, had a data race, or exited with a status other than 0. */
static inline bool run_has_failed(const struct result *result)
{
    return result->ending < FIRST_STOP && (result->ending != ENDS_BY_ITSELF || result->status != 0);
}

/* A run that has neither passed nor failed was stopped, because it could not be controlled. */
static inline bool run_has_passed(const struct result *result)
{
    return result->ending == ENDS_BY_ITSELF && result->status == 0;
}

#endif
