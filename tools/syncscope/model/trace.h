/*
 * The *trace*: a process's waits and releases one by one, which the profiler's agent sends beside
 * the sums in its profile. The command works out from it what holders were doing, what a shorter
 * hold would gain, and the timeline. Both ends come from one build, so this is no stored format.
 *
 * It has every event that is long or has caused a long wait, and as many of the others as a rate
 * limit allows. So it gives proportions, and the profile gives the totals.
 */
#ifndef SYNCSCOPE_MODEL_TRACE_H
#define SYNCSCOPE_MODEL_TRACE_H

#include <stdint.h>

/* A moment in the life of a thread, in nanoseconds. */
struct thread_time {
    int64_t now; /* on the monotonic clock */
    /* For how long the thread has been off its processor so far, of its own accord and not. */
    int64_t blocked, preempted;
};

enum trace_type {
    TRACE_WAIT,
    /* A hold, or with no length a signal, a post or a wake, or the creation of a thread. */
    TRACE_RELEASE,
    TRACE_THREAD_STARTS, /* its object is that of the release that created it */
    TRACE_THREAD_ENDS,   /* its object is that of a wait that joins it */
    TRACE_PROCESS_ENDS,
    TRACE_GAP, /* the agent had no room for some events */
};

enum trace_flags {
    TRACE_IS_LOCK = 1,
    TRACE_MAY_BE_LOCK = 2, /* a futex that has not behaved otherwise */
    TRACE_READS = 4,       /* it is the read side of an rwlock */
    TRACE_FAILED = 8,      /* a wait that no release ended */
    /* The hold was timed from its start. Otherwise only `begin.now` is set, and may be too late. */
    TRACE_TIMED = 16,
    TRACE_ALL_TIMED = 32, /* and its thread was timing every hold, and not a sample */
};

struct trace_event {
    struct thread_time begin, end;
    uint64_t object;
    /* For a release: the waiting that it was blamed for, and since when that had been adding up. */
    uint64_t blame;
    int64_t contended_since;
    /* Rows of the agent's profile of the waits that have ended, or NO_ROW. */
    uint32_t node, lock;
    int32_t thread; /* its id in its own PID namespace */
    uint8_t type;   /* an enum trace_type */
    uint8_t kind;   /* an enum kind */
    uint8_t flags;  /* of enum trace_flags */
};

#endif
