/* A schedule that has failed, and its file, which docs/explore.md describes. */
#ifndef SYNCSCOPE_HOST_SCHEDULE_H
#define SYNCSCOPE_HOST_SCHEDULE_H

#include "model/control_block.h"

struct schedule {
    struct deviation *deviations; /* in the order of their steps */
    uint32_t count;
    struct conditions conditions;
    /* How its run went. */
    uint32_t steps, max_steps, ending;
    int32_t status;
};

/* Replaces it with the one that the board's last run took. All zero is empty. */
void schedule_take(struct schedule *schedule, const struct control_block *control);

/* Whether the run ended as the schedule's did. */
bool schedule_recurs(const struct schedule *schedule, const struct result *result);

/* Whether there is no such file, or it is empty or begins as a schedule does. */
bool schedule_may_replace(const char *path);

/* Returns false, with errno set, if it could not. */
bool schedule_save(const struct schedule *schedule, const char *path);

/* Ends the command if the file is not a whole schedule. */
void schedule_load(struct schedule *schedule, const char *path);

#endif
