/* Loops that wait for another thread and make no call, as uninstrumented code can have. */
#ifndef SYNCSCOPE_AGENT_EXPLORE_SPINS_H
#define SYNCSCOPE_AGENT_EXPLORE_SPINS_H

void spins_start(void);

#endif
