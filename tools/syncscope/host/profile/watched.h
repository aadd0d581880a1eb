/*
 * Takes samples of one process's threads from outside. A blocked thread's stack comes from /proc,
 * and a running thread's from a perf event. Neither stops or signals the thread, so none of the
 * program's calls can fail or return early on their account.
 */
#ifndef SYNCSCOPE_HOST_PROFILE_WATCHED_H
#define SYNCSCOPE_HOST_PROFILE_WATCHED_H

#include "analysis/trace/history.h"
#include "host/inspect/target.h"
#include "host/profile/processors.h"
#include "model/format.h"

/* To begin, set only `id`. */
struct watched_process {
    pid_t id;
    struct inspection inspection; /* it is started afresh now and then, to bound its memory */
    struct target *target;        /* or NULL, while there is no inspection */
    struct table threads;
    size_t living; /* how many of the threads were, at the last tick */
    unsigned unwinds;
    int64_t inspected_at, named_at;
    bool has_unknown_code; /* some stack has ended in code that was loaded after the inspection */
};

/* What one tick gathers, from all processes. */
struct sampling_round {
    struct profile *stacks; /* it also gets the unseen waits, and the flags for what was refused */
    struct processors *processors;
    struct tick tick;
    bool is_full; /* no further process may be inspected */
    /* These two are for one process, and may be NULL. */
    struct buffer *samples; /* of struct thread_sample */
    struct table *names;    /* of struct thread_name */
};

struct thread_name {
    struct thread_name_key {
        uint64_t thread;
    } key;
    char text[16];
};

/* Returns false if the process has ended, or cannot be read. */
bool watched_sample(struct watched_process *process, struct sampling_round *round);

/* Forgets all that is known of the process, as after an exec. It can still be sampled. */
void watched_forget(struct watched_process *process);

#endif
