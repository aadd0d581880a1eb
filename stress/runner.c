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

/* Beyond the watchdog's patience, for when the watchdog itself is stuck behind a bucket. */
#define GRACE (30 * SECOND)

/* A self-test runs until its lock is caught, which is usually at once, or for this long. */
#define SELF_TEST_DURATION (20 * SECOND)

struct ledger *ledger;

static int64_t trial_duration(const struct settings *settings)
{
    return settings->self_test ? SELF_TEST_DURATION : settings->duration;
}

void end_trial(enum verdict verdict, const char *message)
{
    int expected = PASSED;

    if (atomic_compare_exchange_strong(&ledger->verdict, &expected, (int)verdict)) {
        (void)snprintf(ledger->message, sizeof ledger->message, "%s", message);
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

static void map_ledger(int descriptor)
{
    ledger = mmap(NULL, sizeof *ledger, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (ledger == MAP_FAILED)
        die(EXIT_FAILURE, "cannot map a trial's ledger: %s", strerror(errno));
}

void be_trial(void)
{
    map_ledger(STDIN_FILENO);

    const struct settings *settings = &ledger->settings;
    const struct scenario *scenario = &scenario_table(settings)[ledger->scenario];
    const struct trial trial = {scenario->type, settings->threads, trial_duration(settings),
                                settings->seed, scenario->primitive};

    start_watchdog(settings);
    scenario->run(&trial);
    REQUIRE(sync_parkinglot_list(NULL, 0) == 0, "a waiter was left in the parking lot");
    ledger->membarriers = sync_membarrier_count();
    exit(EXIT_SUCCESS);
}

/*
 * Runs this program again, with the ledger as its standard input. A fork alone will not do: in the
 * child jemalloc initializes its mutexes anew, and TSan goes on believing that they are held.
 */
static pid_t start_trial(const char *program, int ledger_file, int output)
{
    const pid_t child = start_child();

    if (child > 0)
        return child;
    if (dup2(ledger_file, STDIN_FILENO) >= 0 && dup2(output, STDERR_FILENO) >= 0) {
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
            ledger->verdict = HUNG;
            (void)snprintf(ledger->message, sizeof ledger->message,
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
    } else if (ledger->verdict != PASSED) {
        result->verdict = (enum verdict)ledger->verdict;
        (void)snprintf(message, size, "%s", ledger->message);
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
    const int64_t limit = trial_duration(settings) + 2 * settings->patience + GRACE;
    const int64_t start = now_ns();

    if (scenario->invisible) {
        result->verdict = SKIPPED;
        return;
    }
    const int ledger_file = create_file("ledger", sizeof *ledger);
    const int output = create_file("output", 0);
    map_ledger(ledger_file);
    ledger->settings = *settings;
    ledger->scenario = (size_t)(scenario - scenario_table(settings));

    const int status =
        await_trial(start_trial(settings->program, ledger_file, output), scenario->name, limit);
    result->elapsed = now_ns() - start;
    result->steps = count_steps();
    result->membarriers = ledger->membarriers;
    result->output = read_all(output);
    judge(result, status);
    close(output);
    close(ledger_file);
    munmap(ledger, sizeof *ledger);
}
