/*
 * What /proc says of this process's threads, which the kernel calls tasks, and of its mappings. No
 * function allocates or is a cancellation point.
 */
#ifndef SYNCSCOPE_AGENT_CHECK_TASKS_H
#define SYNCSCOPE_AGENT_CHECK_TASKS_H

#include <stdbool.h>

#include "model/finding_message.h"

enum answer {
    ANSWER_NO,
    ANSWER_YES,
    ANSWER_UNKNOWN, /* /proc is not mounted, or belongs to another PID namespace */
};

struct task_state {
    enum task_call {
        CALL_OTHER, /* it is in another system call, or is running */
        CALL_FUTEX,
        CALL_TIMED_FUTEX,
        CALL_UNNAMED, /* it sleeps, but only root may read in which call */
        CALL_UNKNOWN, /* as for ANSWER_UNKNOWN */
    } call;
    uintptr_t futex; /* the address that it waits on, or 0 */
};

struct task_state task_state_of(int32_t id);

/* The thread's signal mask, with signal 1 in the lowest bit. 0 if it is not known. */
uint64_t task_blocked_signals(int32_t id);

/* Whether the process has exactly so many threads. A main thread that has exited still counts. */
enum answer task_count_is(uint32_t count);

/*
 * Reads the current name of the thread `who->id`. Leaves the name as it is if the thread has gone.
 */
void task_read_name(struct thread_identity *who);

enum answer is_in_shared_mapping(const volatile void *address);

#endif
