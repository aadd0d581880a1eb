/* Records whether the process has set an alarm, for the command's look from outside. */
#ifndef SYNCSCOPE_AGENT_CHECK_ALARMS_H
#define SYNCSCOPE_AGENT_CHECK_ALARMS_H

#include <sys/types.h>

#include "agent/guard.h"

/* The id of the process that has, or 0. A child of fork has no alarm, and has another id. */
extern AGENT_HIDDEN _Atomic pid_t alarm_process;

/* Asks the kernel. An alarm lasts across exec, so call it at start-up. */
void alarms_refresh(void);

#endif
