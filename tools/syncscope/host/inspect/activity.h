/* Describes one task as a thread of a finding. What it points to is in the report_memory. */
#ifndef SYNCSCOPE_HOST_INSPECT_ACTIVITY_H
#define SYNCSCOPE_HOST_INSPECT_ACTIVITY_H

#include "host/inspect/target.h"
#include "model/finding.h"

/*
 * What the task does now. `next` is the task in its way that the explanation goes on with, and
 * which is named first. It may be NULL.
 */
struct thread_event task_activity(struct task *task, const struct task *next);

/* The same, after the holds that the checker has recorded. */
struct finding_thread task_as_thread(struct task *task, const struct task *next);

/* The owner that has gone, of the lock that this task waits for. */
struct finding_thread gone_owner_as_thread(const struct task *waiter);

/* How likely a task is to explain a hang, from the least to the most. */
enum interest {
    INTEREST_NONE,
    INTEREST_IDLE,
    INTEREST_BLOCKED, /* or asleep */
    INTEREST_WAITS_FOR_ANOTHER,
    INTEREST_RUNS,
    INTEREST_WAITS_FOR_LOCK,
};

enum interest task_interest(const struct task *task);

#endif
