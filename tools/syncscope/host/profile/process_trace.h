/*
 * What the command keeps of one agent's trace, and of the samples of its process. It has a window
 * of the latest events. When that fills, it is analyzed and emptied, so memory stays bounded.
 */
#ifndef SYNCSCOPE_HOST_PROFILE_PROCESS_TRACE_H
#define SYNCSCOPE_HOST_PROFILE_PROCESS_TRACE_H

#include "analysis/trace/causes.h"
#include "model/format.h"
#include "model/message.h"

struct trace_settings {
    int64_t from; /* on the monotonic clock: when the profile begins */
    uint32_t processors;
    bool has_timeline;
};

struct process_trace {
    const struct trace_settings *settings;
    pid_t process;
    struct buffer events, samples, ticks; /* the window: the arrays of a struct history */
    struct buffer open_waits;             /* of struct trace_event */
    bool is_whole;                        /* the window has all of the run */
    int64_t first_event, last_event;

    struct hold_analysis earlier; /* of the windows that have been emptied */
    struct hold_analysis latest;  /* of this one, as it was at some moment */
    int64_t next_analysis;

    struct table lasting_holders; /* of struct lasting_holder */
    int64_t looked_at, next_look;

    /* The spans have the agent's rows, and a thread's id in place of its row. */
    struct timeline timeline;
    struct table names; /* of struct thread_name */
};

void process_trace_init(struct process_trace *trace, pid_t process,
                        const struct trace_settings *settings);
void process_trace_free(struct process_trace *trace);

/* Takes a MESSAGE_TRACE. `sampled` is the profile that has the samples' stacks. */
void process_trace_take(struct process_trace *trace, const struct message *message,
                        struct profile *sampled);

void process_trace_add_tick(struct process_trace *trace, const struct tick *tick);

size_t process_trace_window_size(const struct process_trace *trace); /* in bytes */

/* Analyzes the window and frees it, as if it were full. */
void process_trace_empty_window(struct process_trace *trace);

/*
 * Adds what the trace shows to the agent's profile of the waits that have ended. Unless the process
 * `has_ended`, that may be some seconds old.
 */
void process_trace_export(struct process_trace *trace, struct profile *profile,
                          const struct profile *sampled, bool has_ended);

/* Makes the window's events refer to the rows that those of `profile` have got in another. */
void process_trace_renumber(struct process_trace *trace, const struct profile *profile,
                            struct row_map map);

/* Sets the gains in a profile that has its labels, and whose rows the window's events refer to. */
void process_trace_estimate(struct process_trace *trace, struct profile *profile);

#endif
