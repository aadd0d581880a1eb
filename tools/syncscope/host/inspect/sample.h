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

enum {
    /* Together their buffers stay within the 516 KiB that any user may lock for each CPU. */
    TASKS_AT_ONCE = 14
};

struct running_sample {
    struct task *task;
    int64_t time; /* when its registers were copied, or 0 if they were not */
    bool has_run; /* or the kernel has refused to tell */
};

/* The same for up to TASKS_AT_ONCE tasks, if they run within `duration`, which is under a second.
 */
void sample_tasks(struct running_sample *samples, size_t count, int64_t duration);

#endif
