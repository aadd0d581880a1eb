/* Virtual time. Every clock is the scheduler's, from some fixed start. */
#ifndef SYNCSCOPE_AGENT_EXPLORE_CLOCK_H
#define SYNCSCOPE_AGENT_EXPLORE_CLOCK_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

/* `time` may be NULL for none. Returns false if it is not a valid time. */
bool deadline_at(clockid_t clock, const struct timespec *time, int64_t *deadline);
bool deadline_after(const struct timespec *duration, int64_t *deadline);

int virtual_sleep(clockid_t clock, int flags, const struct timespec *time);

#endif
