/*
 * A seccomp filter may kill the process for a system call that the program itself never makes. So
 * once the program or its launcher has installed one, the agent makes none of the calls that it can
 * do without.
 */
#ifndef SYNCSCOPE_AGENT_SANDBOX_H
#define SYNCSCOPE_AGENT_SANDBOX_H

#include <stdbool.h>
#include <stdint.h>

/* Call it before a system call is passed on, with its number and its first argument. */
void sandbox_note_call(long number, long argument);

/* Call it after an exec. A filter that the command has too, such as a container's, does not count.
 */
void sandbox_note_inherited(uint64_t commands_filters);

bool sandbox_is_on(void);

#endif
