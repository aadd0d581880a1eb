/* What /proc says of our own process. No call allocates or is a cancellation point. */
#ifndef SYNCSCOPE_AGENT_CHECK_TASKS_H
#define SYNCSCOPE_AGENT_CHECK_TASKS_H

#include <stdbool.h>

#include "model/finding.h"

enum answer {
    ANSWER_NO,
    ANSWER_YES,
    ANSWER_UNKNOWN, /* /proc is not there, or is that of another namespace */
};

struct task_state {
    enum task_call {
        CALL_OTHER, /* or it runs */
        CALL_FUTEX,
        CALL_TIMED_FUTEX,
        CALL_UNNAMED, /* it sleeps, but only root may know where */
        CALL_UNKNOWN, /* as ANSWER_UNKNOWN */
    } call;
    uintptr_t futex; /* or 0 */
};

struct task_state task_state_of(int32_t id);

/* Signal 1 has the lowest bit. Returns 0 if that is not known. */
uint64_t task_blocked_signals(int32_t id);

/* It counts a main thread that has ended. */
enum answer task_count_is(uint32_t count);

/* Leaves the name as it is if the thread has gone. */
void task_read_name(struct thread_identity *who);

enum answer is_in_shared_mapping(const volatile void *address);

#define tasks_number task_count_is

#endif
