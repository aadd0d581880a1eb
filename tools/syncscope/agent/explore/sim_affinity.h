/*
 * Simulated CPU affinity. A run is really confined to one processor, because a thread switch costs
 * ten times as much if it has to wake another. The program is shown the processors that it would
 * have had by itself, since it may size its thread pools by them.
 */
#ifndef SYNCSCOPE_AGENT_EXPLORE_SIM_AFFINITY_H
#define SYNCSCOPE_AGENT_EXPLORE_SIM_AFFINITY_H

#include <sched.h>
#include <sys/types.h>

/* Confines the calling process. Call it before the first run. */
void affinity_confine(void);

/* Undoes that in a child process of a run, which is not controlled. */
void affinity_release(void);

/* sched_getaffinity and sched_setaffinity, with the results that syscall(3) gives. */
long affinity_get(pid_t id, size_t size, cpu_set_t *set);
long affinity_set(pid_t id, size_t size, const cpu_set_t *set);

#endif
