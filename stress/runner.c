/* Runs a scenario in a process of its own, so that no crash, hang or seccomp filter spreads. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "stress/runner.h"
#include "stress/trial_process.h"

/* A trial is killed this long after its watchdog was due, since that can be stuck on a bucket. */
#define KILL_MARGIN (30 * SECOND)

/* A self-test runs until its lock is caught, which is usually at once, or for this long. */
#define SELF_TEST_DURATION (20 * SECOND)

struct trial_status *trial_status;

static int64_t trial_duration(const struct settings *settings)
{
    return settings->self_test ? SELF_TEST_DURATION : settings->duration;
}

void end_trial(enum verdict verdict, const char *message)
{
    int expected = PASSED;

    if (atomic_compare_exchange_strong(&trial_status->verdict, &expected, (int)verdict)) {
        (void)snprintf(trial_status->message, sizeof trial_status->message, "%s", message);
        _exit(EXIT_FAILURE);
    }
    for (;;)
        sleep_ns(SECOND);
}

/* A sanitizer's first report ends the trial, whatever the build's or the user's defaults are. */
const char *__tsan_default_options(void);
const char *__tsan_default_options(void)
{
    return "halt_on_error=1:atexit_sleep_ms=0";
}

/* Queue nodes live on stacks, so a use after return is a likely kind of bug here. */
const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "detect_stack_use_after_return=1";
}

void be_trial(void)
{
    join_runner();

    const struct settings *settings = &trial_status->settings;
    const struct scenario *scenario = &scenario_table(settings)[trial_status->scenario];
    const struct trial trial = {scenario->type, settings->threads, trial_duration(settings),
                                settings->seed, scenario->primitive};
    const bool must_bias = sync_membarrier_is_enabled() &&
                           (trial.type ? trial.type->is_mutex : is_mutex(trial.primitive));

    start_watchdog(settings);
    scenario->run(&trial);
    REQUIRE(!must_bias || has_granted_bias(), "no mutex was ever biased");
    REQUIRE(sync_parkinglot_list(NULL, 0) == 0, "a waiter was left in the parking lot");
    trial_status->membarriers = sync_membarrier_count();
    exit(EXIT_SUCCESS);
}

static uint64_t count_steps(void)
{
    uint64_t steps = 0;

    for (int i = 0; i < MAX_THREADS; i++)
        steps += steps_of(i);
    return steps;
}

static void await_trial(const char *name, int64_t limit)
{
    const bool show_progress = isatty(STDERR_FILENO);
    const int64_t tick = 20 * MILLISECOND;

    for (int64_t waited = 0; !trial_has_ended(); waited += tick) {
        if (waited > limit) {
            trial_status->verdict = HUNG;
            (void)snprintf(trial_status->message, sizeof trial_status->message,
                           "it never ended, and the watchdog could not say why");
            kill_trial();
        }
        if (show_progress && waited % (5 * tick) == 0)
            (void)fprintf(stderr, "\r%s: %.1f s, %" PRIu64 " steps\033[K", name,
                          (double)waited / (double)SECOND, count_steps());
        sleep_ns(tick);
    }
    if (show_progress)
        (void)fprintf(stderr, "\r\033[K");
}

static void judge(struct result *result)
{
    const char *summary = strstr(result->output, "SUMMARY: ");
    const char *report = summary ? summary + strlen("SUMMARY: ") : NULL;
    char *message = result->message;
    const size_t size = sizeof result->message;

    if (!report)
        report = strstr(result->output, "runtime error: ");
    if (report) {
        result->verdict = SANITIZED;
        (void)snprintf(message, size, "%.*s", (int)strcspn(report, "\n"), report);
    } else if (trial_status->verdict != PASSED) {
        result->verdict = (enum verdict)trial_status->verdict;
        (void)snprintf(message, size, "%s", trial_status->message);
    } else if (describe_crash(message, size)) {
        result->verdict = CRASHED;
    }
}

void run_scenario(const struct settings *settings, struct result *result)
{
    const struct scenario *scenario = result->scenario;
    const int64_t limit = trial_duration(settings) + 2 * settings->watchdog_timeout + KILL_MARGIN;
    const int64_t start = now_ns();

    if (scenario->invisible) {
        result->verdict = SKIPPED;
        return;
    }
    prepare_trial();
    trial_status->settings = *settings;
    trial_status->scenario = (size_t)(scenario - scenario_table(settings));

    start_trial(settings->program);
    await_trial(scenario->name, limit);
    result->elapsed = now_ns() - start;
    result->steps = count_steps();
    result->membarriers = trial_status->membarriers;
    result->output = read_trial_output();
    judge(result);
    discard_trial();
}
