/* Ends a run that the program will not end by itself: it hangs, or cannot be controlled. */
#ifndef SYNCSCOPE_AGENT_EXPLORE_ENDING_H
#define SYNCSCOPE_AGENT_EXPLORE_ENDING_H

#include "model/control_block.h"

/*
 * Records the ending for the command, reports it if this run is to be explained, and exits.
 * ENDS_HUNG becomes a STOPS_ value if something outside the scheduler could still end a wait.
 */
__attribute__((noreturn)) void end_run(enum ending ending);

/* One thread has sent another a signal, whose handler might end what looks like a hang. */
void ending_note_signal_sent(void);

/* The program has a signalfd for those signals. Signal 1 is the lowest bit. */
void ending_note_signal_descriptor(uint64_t signals);

#endif
