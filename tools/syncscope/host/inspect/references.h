/*
 * Which addresses a task's stack frames have in hand: as a word in the frame, or as a global that
 * the frame's function has named on its way to where it is. A thread that holds a lock mostly has
 * its address in hand, to unlock it later. So do others, which is why this only supports a guess.
 */
#ifndef SYNCSCOPE_HOST_INSPECT_REFERENCES_H
#define SYNCSCOPE_HOST_INSPECT_REFERENCES_H

#include "host/inspect/target.h"

typedef void reference_visitor_t(void *context, uint64_t address);

/* `frame` is an index in the task's stack. Reading the code is slower, and may be left out. */
void frame_visit_references(struct task *task, size_t frame, bool in_code_too,
                            reference_visitor_t *visit, void *context);

bool frame_refers_to(struct task *task, size_t frame, uint64_t address);

/* Whether one of the words at the top of the stack is the address. It needs no unwinding. */
bool stack_top_points_at(struct task *task, uint64_t address);

#endif
