/* One run of the program. */
#ifndef SYNCSCOPE_AGENT_EXPLORE_RUN_H
#define SYNCSCOPE_AGENT_EXPLORE_RUN_H

#include "model/control_block.h"

/* Ends the process, when the program would not. */
__attribute__((noreturn)) void run_end(enum ending ending);

#endif
