/* Start-up of the agent in a process. */
#ifndef SYNCSCOPE_AGENT_PROCESS_H
#define SYNCSCOPE_AGENT_PROCESS_H

#include <stdbool.h>

/*
 * Its address is NULL unless the program is linked with libsyncscope-explore.so. Such a program is
 * compiled for TSan, but does not have TSan's runtime.
 */
extern const char syncscope_explore_runtime __attribute__((weak, visibility("default")));

/*
 * Starts the agent, once. The agent's constructor calls it, and so does the wrapper of
 * pthread_create, because another library's constructor may start a thread earlier.
 */
void agent_start(void);

/* False if start-up failed, or if the agent was loaded without syncscope's settings. */
bool agent_is_recording(void);

#endif
