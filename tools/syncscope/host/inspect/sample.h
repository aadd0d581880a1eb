/*
 * Gets a running thread's registers and stack from a perf event. The kernel copies them in a timer
 * interrupt, which the thread cannot notice. Stopping it with ptrace could cut a write short.
 */
#ifndef SYNCSCOPE_HOST_INSPECT_SAMPLE_H
#define SYNCSCOPE_HOST_INSPECT_SAMPLE_H

#include "host/inspect/target.h"

/*
 * Unwinds each task that has no registers, if it runs in the next few hundredths of a second. If
 * the kernel refuses, it sets inspection->no_sample.
 */
void sample_running_tasks(struct inspection *inspection);

#endif
