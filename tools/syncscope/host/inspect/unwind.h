/* Unwinds a task's stack with libdw, from its registers and the target's memory. */
#ifndef SYNCSCOPE_HOST_INSPECT_UNWIND_H
#define SYNCSCOPE_HOST_INSPECT_UNWIND_H

#include "host/inspect/target.h"

/* The top of a running task's stack, which was copied together with its registers. */
struct stack_copy {
    const unsigned char *bytes;
    size_t size;
};

/* Replaces task->stack. It is empty if the task's registers are not known. */
void task_unwind(struct task *task, struct stack_copy copy);

/* Unwinds it if that has not been done. */
const struct native_stack *task_stack(struct task *task);

#endif
