/*
 * A run is kept on one processor, since a switch costs ten times as much if it has to wake another.
 * The program is shown the processors that it would have by itself, and sizes its pools by those.
 */
#ifndef SYNCSCOPE_AGENT_EXPLORE_AFFINITY_H
#define SYNCSCOPE_AGENT_EXPLORE_AFFINITY_H

#include <sched.h>
#include <sys/types.h>

/* Before the first run. */
void affinity_confine(void);

/* In a process that a run has started, and that is not controlled. */
void affinity_release(void);

/* For syscall(3). They return as the kernel's calls do through that. */
long affinity_get(pid_t thread, size_t size, cpu_set_t *set);
long affinity_set(pid_t thread, size_t size, const cpu_set_t *set);

#endif
