/*
 * One thread's part of the trace of model/trace.h, until the collector takes it. The caller does
 * the locking. Call these inside the guard.
 */
#ifndef SYNCSCOPE_AGENT_PROFILE_EVENT_LOG_H
#define SYNCSCOPE_AGENT_PROFILE_EVENT_LOG_H

#include "agent/profile/locks.h"
#include "model/trace.h"

/* An event whose stack and lock have no rows yet. Either may be NULL. */
struct logged_event {
    struct trace_event event;
    const struct stack *stack;
    const struct known_lock *lock;
};

enum {
    /* An event is always logged if it lasts for this many nanoseconds, or is blamed for as many. */
    LONG_EVENT = 50000
};

/* All zero is empty. */
struct event_log {
    struct log_chunk *first, *last;
    int64_t last_short, debt; /* a token bucket for the short events */
    bool has_gap;
};

/* Keeps all logs to a small part of that many bytes, so that they never crowd out the sums. */
void event_logs_limit(size_t memory_limit);

void event_log_add(struct event_log *log, const struct logged_event *event);

/* Moves all of `from` to the end of `into`. */
void event_log_move(struct event_log *into, struct event_log *from);

/* Visits the events in order, and frees them. Returns false if there had been no room for some. */
bool event_log_drain(struct event_log *log,
                     void (*visit)(void *context, const struct logged_event *event), void *context);

void event_logs_after_fork(void);

#endif
