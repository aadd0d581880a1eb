/*
 * Makes the choices of one run of an exhaustive search, and logs its transitions for host/dpor.h.
 *
 * The run first repeats the part of the log that the command has kept. After that it takes the
 * first option of each pick, and runs any thread that is enabled and is not in the sleep set. When
 * there is none, the log is closed and the default policy finishes the run. So every run is a whole
 * execution of the program, and a failure is always one that an ordinary schedule replays.
 *
 * Three kinds of thread count as not enabled, though the scheduler could run them: one that is
 * about to block in a lock or a join, one that has gone round a waiting loop, and one that is about
 * to end the process. The last loses nothing, since the others then only get further.
 */
#ifndef SYNCSCOPE_AGENT_EXPLORE_EXHAUSTIVE_H
#define SYNCSCOPE_AGENT_EXPLORE_EXHAUSTIVE_H

#include "agent/explore/footprint.h"

/* Call it first in every run. */
void exhaustive_start(void);

static inline bool exhaustive_is_logging(void)
{
    return running_footprint != NULL;
}

/* These are as in strategy.h, for a run that is logging. */
uint32_t exhaustive_choose_thread(struct explored_thread *self, uint32_t by_default);
uint32_t exhaustive_choose_option(enum operation operation, uint32_t count);

/* The last thread has ended. */
void exhaustive_end_run(struct explored_thread *self);

/* Ends the log in that state, if the run is logging. */
void exhaustive_close_log(enum log_state state);

#endif
