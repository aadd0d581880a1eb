/* The simulated getrandom, which gives the same bytes in every run so that a schedule replays. */
#ifndef SYNCSCOPE_AGENT_EXPLORE_SIM_RANDOM_H
#define SYNCSCOPE_AGENT_EXPLORE_SIM_RANDOM_H

#include <sys/types.h>

/* For a controlled thread. */
ssize_t repeatable_random(void *buffer, size_t size, unsigned flags);

#endif
