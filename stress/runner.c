/* Runs a scenario in a process of its own, so that no crash, hang or seccomp filter spreads. */
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stress/runner.h"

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
        pause();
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

static void map_trial_status(int descriptor)
{
    trial_status =
        mmap(NULL, sizeof *trial_status, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (trial_status == MAP_FAILED)
        die(EXIT_FAILURE, "cannot map a trial's status: %s", strerror(errno));
}

void be_trial(void)
{
    map_trial_status(STDIN_FILENO);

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

/*
 * Runs this program again, with the shared trial_status as its standard input. A fork alone will
 * not do: in the child jemalloc initializes its mutexes anew, and TSan goes on believing that they
 * are held.
 */
static pid_t start_trial(const char *program, int status_file, int output)
{
    const pid_t child = start_child();

    if (child > 0)
        return child;
    if (dup2(status_file, STDIN_FILENO) >= 0 && dup2(output, STDERR_FILENO) >= 0) {
#ifdef STRESS_MINIMAL /* which has no jemalloc, and may be under an emulator that cannot exec */
        be_trial();
#endif
        execl("/proc/self/exe", program, TRIAL_ARGUMENT, (char *)NULL);
    }
    die(EXIT_FAILURE, "cannot start a trial: %s", strerror(errno));
}

static int create_file(const char *name, size_t size)
{
    const int descriptor = memfd_create(name, 0);

    if (descriptor < 0 || ftruncate(descriptor, (off_t)size) != 0)
        die(EXIT_FAILURE, "cannot create a trial's %s: %s", name, strerror(errno));
    return descriptor;
}

static uint64_t count_steps(void)
{
    uint64_t steps = 0;

    for (int i = 0; i < MAX_THREADS; i++)
        steps += steps_of(i);
    return steps;
}

/* Returns the wait status. */
static int await_trial(pid_t child, const char *name, int64_t limit)
{
    const bool show_progress = isatty(STDERR_FILENO);
    const int64_t tick = 20 * MILLISECOND;
    int status;

    for (int64_t waited = 0; waitpid(child, &status, WNOHANG) != child; waited += tick) {
        if (waited > limit) {
            trial_status->verdict = HUNG;
            (void)snprintf(trial_status->message, sizeof trial_status->message,
                           "it never ended, and the watchdog could not say why");
            kill(child, SIGKILL);
        }
        if (show_progress && waited % (5 * tick) == 0)
            (void)fprintf(stderr, "\r%s: %.1f s, %" PRIu64 " steps\033[K", name,
                          (double)waited / (double)SECOND, count_steps());
        sleep_ns(tick);
    }
    if (show_progress)
        (void)fprintf(stderr, "\r\033[K");
    return status;
}

static char *read_all(int descriptor)
{
    struct stat status;

    if (fstat(descriptor, &status) != 0)
        die(EXIT_FAILURE, "fstat: %s", strerror(errno));
    char *text = allocate((size_t)status.st_size + 1, 1);
    if (pread(descriptor, text, (size_t)status.st_size, 0) < 0)
        die(EXIT_FAILURE, "read: %s", strerror(errno));
    return text;
}

static void judge(struct result *result, int status)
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
    } else if (WIFSIGNALED(status)) {
        result->verdict = CRASHED;
        (void)snprintf(message, size, "killed by signal %d (%s)", WTERMSIG(status),
                       strsignal(WTERMSIG(status)));
    } else if (WEXITSTATUS(status) != 0) {
        result->verdict = CRASHED;
        (void)snprintf(message, size, "exited with status %d", WEXITSTATUS(status));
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
    const int status_file = create_file("status", sizeof *trial_status);
    const int output = create_file("output", 0);
    map_trial_status(status_file);
    trial_status->settings = *settings;
    trial_status->scenario = (size_t)(scenario - scenario_table(settings));

    const int status =
        await_trial(start_trial(settings->program, status_file, output), scenario->name, limit);
    result->elapsed = now_ns() - start;
    result->steps = count_steps();
    result->membarriers = trial_status->membarriers;
    result->output = read_all(output);
    judge(result, status);
    close(output);
    close(status_file);
    munmap(trial_status, sizeof *trial_status);
}
