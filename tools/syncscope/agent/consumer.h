/*
 * The *consumer* is the code that receives the events of events.h. Each preloaded library is the
 * agent linked with one consumer, which defines those events and everything declared here. The
 * agent calls these functions inside the guard.
 */
#ifndef SYNCSCOPE_AGENT_CONSUMER_H
#define SYNCSCOPE_AGENT_CONSUMER_H

#include <stdbool.h>

#include "model/message.h"

/* Nanoseconds between periodic calls of consumer_report(). With 0 there is no collector thread. */
extern const int64_t consumer_period;

/*
 * Called before events_start(), and again in a child of fork. The arguments stay valid for the life
 * of the process. Returns false if the consumer does not follow this process.
 */
bool consumer_init(const uint64_t settings[SETTING_COUNT], const char *program, bool forked);

enum report_reason {
    REPORT_PERIODIC,          /* the only one that is made on the collector thread */
    REPORT_COLLECTOR_STOPPED, /* by collector_stop_if_single_threaded() */
    REPORT_NO_COLLECTOR,      /* the collector thread could not be created */
    REPORT_EXIT,              /* the process is about to exit or exec */
    REPORT_CRASH,             /* from the crash handler, just before the signal kills the process */
};

/* Sends the command whatever is new. Calls do not overlap each other or a fork. */
void consumer_report(enum report_reason reason);

#endif
