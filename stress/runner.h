/* Running scenarios and telling how they went. */
#ifndef STRESS_RUNNER_H
#define STRESS_RUNNER_H

#include <stdio.h>

#include "stress/stress.h"

enum {
    MAX_THREADS = 1024
};

enum verdict {
    PASSED,
    VIOLATED,  /* a scenario's own check failed */
    HUNG,      /* the watchdog fired */
    SANITIZED, /* a sanitizer reported */
    CRASHED,
    SKIPPED, /* self-test: this build cannot see the fault */
};

struct scenario {
    const char *name;
    scenario_t *run;
    const struct lock_type *type;
    const char *summary;
    unsigned caught_by; /* self-test: a bit for each verdict that catches the lock */
    bool invisible;     /* self-test: this build cannot see the fault */
    enum primitive primitive;
};

extern const struct scenario scenarios[], self_tests[];
extern const size_t scenario_count, self_test_count;

/* "asan", "tsan", "tsan-bare" or "plain". */
extern const char build_name[];

struct settings {
    const char *program;
    int threads;
    int64_t duration;
    int64_t watchdog_timeout;
    uint64_t seed;
    bool self_test;
};

static inline const struct scenario *scenario_table(const struct settings *settings)
{
    return settings->self_test ? self_tests : scenarios;
}

/* Memory that a trial's process shares with the runner, so that it outlives a crash. */
struct trial_status {
    struct settings settings;
    size_t scenario;
    _Atomic int verdict;
    char message[256];
    size_t membarriers;
    struct {
        _Alignas(64) _Atomic uint64_t steps;
    } workers[MAX_THREADS + 1];
};

extern struct trial_status *trial_status;

struct result {
    const struct scenario *scenario;
    enum verdict verdict;
    char message[256];
    char *output; /* what the trial wrote to standard error */
    uint64_t steps;
    size_t membarriers;
    int64_t elapsed;
};

void run_scenario(const struct settings *settings, struct result *result);

/* In the trial's process, which has this as its only argument. */
#define TRIAL_ARGUMENT "--internal-trial"
__attribute__((noreturn)) void be_trial(void);
__attribute__((noreturn)) void end_trial(enum verdict verdict, const char *message);
void start_watchdog(const struct settings *settings);

/* Set in a worker's count of steps once it has finished, so that the watchdog ignores it. */
#define WORKER_FINISHED (UINT64_C(1) << 63)

extern const char *const verdict_names[];
double in_seconds(int64_t nanoseconds);

/* The caller frees it. */
char *rerun_command(const struct settings *settings, const struct result *result);

bool is_success(const struct result *result);
void print_failure(const struct settings *settings, const struct result *result);
void print_heading(FILE *file, const struct settings *settings);
void print_row(FILE *file, const struct result *result);
void print_json(const struct settings *settings, const struct result *results, size_t count);

#endif
