/*
 * What the agent needs of the part that consumes its events, the profiler, checker or explorer,
 * besides events.h. Each is linked into an agent of its own. Call these inside the guard.
 */
#ifndef SYNCSCOPE_AGENT_CONSUMER_H
#define SYNCSCOPE_AGENT_CONSUMER_H

#include <stdbool.h>

#include "model/message.h"

/* Between the collector's calls of consumer_report(), in nanoseconds. 0 for no collector. */
extern const int64_t consumer_period;

/* Before events_start(), and again in a child of fork. The arguments last. */
bool consumer_init(const uint64_t settings[SETTING_COUNT], const char *program, bool forked);

enum occasion {
    ON_PERIOD,       /* on the collector's thread */
    ON_PAUSE,        /* of the collector */
    ON_NO_COLLECTOR, /* it could not be started */
    ON_EXIT,         /* the program is about to end */
    ON_CRASH,        /* the same, from the handler that stands in for the default action */
};

/* Sends the command what is new. One call at a time, and none across a fork. */
void consumer_report(enum occasion occasion);

#endif
