/*
 * A *workload* is a run with its waiting taken out: for each thread, how long it computed and slept
 * between its operations. simulation.h works out again who would wait for whom.
 *
 * Locks may then be taken in any order. Every other dependency stays as it was, and is a *gate*: a
 * signal, the creation or the end of a thread, or one round of a barrier.
 */
#ifndef SYNCSCOPE_ANALYSIS_TRACE_WORKLOAD_H
#define SYNCSCOPE_ANALYSIS_TRACE_WORKLOAD_H

#include "analysis/trace/history.h"

enum {
    /* A longer hand-off was a wait for a processor, which the simulation makes for itself. */
    LONGEST_LATENCY = 200000
};

enum operation {
    OPERATION_NONE,
    OPERATION_LOCK,
    OPERATION_UNLOCK,
    OPERATION_ARRIVE, /* at a gate, which opens once all its arrivals have come */
    OPERATION_AWAIT,  /* a gate */
    OPERATION_END,    /* of the process */
};

/* A thread computes, then sleeps, and then makes the operation. */
struct step {
    int64_t work, sleep;
    /* The part of the sleep that may have been a wait: for a deadline, input or another thread. */
    int64_t doubtful_sleep;
    int64_t time;    /* when it made the operation in the real run */
    int64_t latency; /* for a gate: from its opening until this thread went on */
    uint32_t object; /* the number of a lock or a gate */
    uint32_t holder; /* for a lock and its unlock: the hold's node, or NO_ROW */
    uint8_t operation;
    bool reads;
};

struct workload_thread {
    const struct step *steps;
    size_t step_count;
    int64_t start; /* the time of its first step. One that was seen to start awaits a gate first */
    bool may_be_paced; /* its doubtful sleeps are too much of the run to be noise */
};

struct workload {
    struct workload_thread *threads;
    struct step *steps;
    int64_t *lock_latencies; /* for each lock: from an unlock until a woken waiter runs */
    uint32_t *gate_arrivals; /* for each gate: how many it needs */
    size_t thread_count, step_count, lock_count, gate_count;
    int64_t start, end; /* `end` is 0 if the process was not seen to end */
};

struct workload workload_of(const struct history *history);
void workload_free(struct workload *workload);

#endif
