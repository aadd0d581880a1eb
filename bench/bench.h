/* sync-bench: cells say what to measure, contestants whom, and an outcome how it went. */
#ifndef BENCH_BENCH_H
#define BENCH_BENCH_H

#include <stdbool.h>
#include <stdio.h>

#include "bench/peer.h"
#include "support/system.h"

enum {
    MAX_ROUNDS = 99
};

enum contestant_id {
    LIBSYNC,
    LIBSYNC_FENCED, /* with membarrier off */
    PTHREAD,
    FIRST_PEER = PTHREAD,
    NSYNC,
    ABSL,
    PYMUTEX,
    FOLLY,
    PARKING_LOT,
    LIBSTDCXX,
    MICROLOCK, /* the peer of sync_mutex_t */
    SPINLOCK,  /* not a peer: the least that any lock can cost */
    CONTESTANT_COUNT,
};

struct contestant {
    const char *name;
    const char *module;
    const char *package; /* what to install if the module was not built */
};

extern const struct contestant contestants[CONTESTANT_COUNT];

struct sample {
    double value;
    double fairness;    /* Jain's index of the threads' operations, or 0 */
    double membarriers; /* a second */
    double cpu_rate;    /* operations in a second of the process's CPU time, or 0 */
};

struct cell;

/* One measurement, in its own process. */
struct trial {
    const struct cell *cell;
    int threads;
    int64_t duration;
    const struct lock_peer *locks;
    const struct wait_peer *waits;
    void (*loop)(struct job *job);    /* the one that the cell names */
    size_t (*membarrier_count)(void); /* NULL for a peer */
};

typedef struct sample workload_t(const struct trial *trial);

workload_t run_throughput, run_longest_wait, run_scatter, run_notify, run_ping_pong, run_named_loop;
workload_t run_slow_holder, run_bystander, run_slot_sleeper, run_crowd, run_wake_scaling;
workload_t run_time_each, run_stops, run_streaks, run_crowd_array;

enum goal {
    RATIO_AT_LEAST, /* ratio_to_best(), where more is better */
    RATIO_AT_MOST,  /* the same, where less is better */
    VALUE_AT_LEAST, /* libsync's median itself */
    VALUE_AT_MOST,
};

struct cell {
    const char *name;
    const char *unit;
    workload_t *workload;
    unsigned field; /* a bit for each peer that takes part */
    int threads;    /* on two cores */
    unsigned inside, outside;
    unsigned writes;  /* in a hundred operations */
    unsigned streak;  /* for run_streaks */
    const char *loop; /* the symbol, for run_named_loop, run_time_each and run_stops */
    enum goal goal;
    double target;
    double least_fairness;
    bool of_mutex;     /* libsync's lock is sync_mutex_t, and not the micro-lock */
    bool busy_machine; /* run beside one busy process a core */
    bool one_cpu;      /* run with an affinity mask of one CPU */
    bool cpu_counts;   /* the ratio in CPU time must meet the target too */
    bool contended;    /* it has a twin on one CPU */
    bool charted;
};

/* The list lasts until the exit. */
const struct cell *list_cells(size_t *count);

int cell_threads(const struct cell *cell);

struct score {
    int rounds; /* 0 if the contestant did not take part */
    struct sample samples[MAX_ROUNDS];
    struct sample median;
    double least, most;
};

struct outcome {
    const struct cell *cell;
    struct score scores[CONTESTANT_COUNT];
    enum contestant_id best_peer; /* LIBSYNC if none is installed */
};

struct run {
    int rounds;
    int64_t duration;
    size_t outcome_count;
    struct outcome *outcomes;
};

bool is_installed(enum contestant_id id);
void measure(const struct run *run, struct outcome *outcome);

static inline bool has_peer(const struct outcome *outcome)
{
    return outcome->best_peer != LIBSYNC;
}

/* The median of the rounds' ratios. The best peer is the one against which libsync does worst. */
double ratio_to_best(const struct outcome *outcome, enum contestant_id id);

/* The same for libsync's operations in a second of CPU time. 0 if the cell has no such figure. */
double cpu_ratio_to_best(const struct outcome *outcome);

void print_header(const struct run *run);
void print_outcome(const struct outcome *outcome);
void print_summary(const struct run *run);
void write_json(const struct run *run, FILE *file);
void write_chart(const struct run *run, FILE *file);

#endif
