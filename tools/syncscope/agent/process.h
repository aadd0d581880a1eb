/* The agent's life in a process: loading, fork and exit. */
#ifndef SYNCSCOPE_AGENT_PROCESS_H
#define SYNCSCOPE_AGENT_PROCESS_H

#include <stdbool.h>

/* Its address is NULL unless the program is linked with libsyncscope-explore.so. */
extern const char syncscope_explore_runtime __attribute__((weak, visibility("default")));

/* Our constructor calls it, unless another library's has already started a thread. */
void agent_start(void);

/* Not if the agent was loaded without syncscope's settings. */
bool agent_is_recording(void);

/*
 * A thread is inside the guard throughout a fork. But a signal cannot wait for that, which may
 * itself wait for a lock of libc's whose holder a collector has stopped. So the trampoline calls
 * the first of these, and if that returns true, runs the handler and then calls the second.
 */
bool agent_leave_fork(void);
void agent_return_to_fork(void);

#endif
