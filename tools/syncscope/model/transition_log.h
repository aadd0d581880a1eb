/*
 * The part of the control block that an exhaustive search uses: the transitions of one run. The
 * agent writes them. The command then cuts the log short and changes its last choice, and the next
 * run repeats what is left before it goes on by itself. See footprint.h for what a transition is.
 */
#ifndef SYNCSCOPE_MODEL_TRANSITION_LOG_H
#define SYNCSCOPE_MODEL_TRANSITION_LOG_H

#include "model/footprint.h"

enum {
    MAX_LOGGED_THREADS = 64,
    MAX_TRANSITIONS = 50000,
    MAX_PICKS = MAX_TRANSITIONS,
};

typedef uint64_t thread_set_t;

static inline thread_set_t set_of(uint32_t thread)
{
    return (thread_set_t)1 << thread % MAX_LOGGED_THREADS;
}

/* A choice within a transition, such as that of the store which a load reads. */
struct pick {
    uint32_t choice, count;
};

struct transition {
    uint32_t thread;
    uint32_t first_pick;   /* the number of picks before it */
    thread_set_t enabled;  /* the threads that could have run in its place, and its own */
    thread_set_t asleep;   /* the sleep set: earlier runs cover running one of these here */
    bool completes_loop;   /* it brings its thread round a loop that has had no effect */
    struct extent awaited; /* what it could not have begun without, or all zero */
    struct footprint footprint;
};

enum log_state {
    LOG_IS_OPEN,   /* the process ended, or was replaced, without passing through exit */
    LOG_IS_CLOSED, /* no thread that is awake could run. The default policy finished the run */
    LOG_HAS_DIVERGED,
    LOG_HAS_TOO_MANY_STEPS,
    LOG_HAS_TOO_MANY_THREADS,
    LOG_HAS_TIMED_SWITCH, /* a thread was preempted because it had run too long without a step */
    LOG_HAS_OTHER_PROCESS,
    LOG_STATE_COUNT,
};

struct transition_log {
    /*
     * The run repeats this many transitions and picks. The transition after those has only its
     * `thread` and `asleep` set, and `sleepers` has the next footprint of each thread of that set.
     */
    uint32_t repeated_transitions, repeated_picks;
    struct footprint sleepers[MAX_LOGGED_THREADS];

    uint32_t state;
    uint32_t count, pick_count;
    struct extent awaited_at_end[MAX_LOGGED_THREADS]; /* by each thread that was left blocked */
    struct pick picks[MAX_PICKS];
    struct transition transitions[MAX_TRANSITIONS];
};

#endif
