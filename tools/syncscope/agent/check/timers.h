/* The program's timers, whose handlers may end a wait that nothing else can. */
#ifndef SYNCSCOPE_AGENT_CHECK_TIMERS_H
#define SYNCSCOPE_AGENT_CHECK_TIMERS_H

#include <stdbool.h>
#include <stdint.h>

/*
 * The signals that an armed timer will send, with signal 1 in the lowest bit. A timer of processor
 * time can expire, and so counts, only if some thread `spins`.
 */
uint64_t timers_armed_signals(bool spins);

/* Those of them that the program handles. */
uint64_t timers_pending_signals(bool spins);

/* A child of fork has no timers. */
void timers_after_fork(void);

#endif
