/* The state of timerfds, on virtual time. Each is really an eventfd, which counts its expirations.
 */
#ifndef SYNCSCOPE_AGENT_EXPLORE_VIRTUAL_TIMERS_H
#define SYNCSCOPE_AGENT_EXPLORE_VIRTUAL_TIMERS_H

#include "agent/explore/virtual_time.h"

struct timer {
    struct timer *next;
    int descriptor;
    clockid_t clock;
    int64_t expiry;   /* NO_DEADLINE unless it is armed */
    int64_t interval; /* or 0 */
};

void timers_add(int descriptor, clockid_t clock);

/* NULL unless the descriptor is a timer. */
struct timer *timers_find(int descriptor);

/* Adds the expirations up to now to each timer's count, and returns whether there were any. */
bool timers_expire(void);

/* NO_DEADLINE if no timer is armed. */
int64_t timers_next_expiry(void);

/* The descriptor, which need not be a timer, is being closed. */
void timers_close(int descriptor);

#endif
