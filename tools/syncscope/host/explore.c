/* Turns the result of a search, a replay or an interrupt into the verdict of `explore`. */
#include "host/explore.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <sync/microlock.h>

#include "host/files.h"
#include "host/json_file.h"
#include "host/replay.h"
#include "host/schedule_file.h"
#include "host/spawn.h"
#include "model/status.h"
#include "report/explore_output.h"
#include "support/system.h"

struct exploration {
    struct explore_options options;
    sigset_t interrupts;
    _Atomic uint64_t runs; /* finished so far. The thread that waits for an interrupt reads it. */
    struct proof proof;    /* only the main thread uses it */
    struct json_file json; /* once that thread has started, only after claim_verdict() */
};

static void save_json(struct json_file *file, const struct finding *finding, uint64_t runs,
                      bool is_conclusive, const struct proof *proof)
{
    const char *path = file->path;

    if (!json_file_write(file, explore_document(finding, runs, is_conclusive, proof)))
        die(EXIT_SYNCSCOPE_FAILED, "cannot write %s: %s", path, strerror(errno));
}

void explore_clear_json(const char *path)
{
    struct json_file file = json_file_at(path);

    if (json_file_accepts(&file, false))
        save_json(&file, NULL, 0, false, &(struct proof){0});
}

/*
 * The main thread and an interrupt race to give the verdict. The lock is never released, so the
 * loser blocks here until the winner has ended the process.
 */
static void claim_verdict(void) SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    static sync_microlock_t verdict;

    sync_microlock_lock(&verdict);
}

/* `finding` may be NULL. Returns `status`. */
static int conclude(struct exploration *exploration, const struct finding *finding, int status)
{
    claim_verdict();
    if (json_file_accepts(&exploration->json, true))
        save_json(&exploration->json, finding,
                  atomic_load_explicit(&exploration->runs, memory_order_relaxed),
                  status != EXIT_SYNCSCOPE_FAILED, &exploration->proof);
    return status;
}

static void *await_interrupt(void *argument)
{
    struct exploration *exploration = argument;
    int number;

    (void)sigwait(&exploration->interrupts, &number);
    claim_verdict();

    const uint64_t runs = atomic_load_explicit(&exploration->runs, memory_order_relaxed);
    if (json_file_accepts(&exploration->json, true))
        save_json(&exploration->json, NULL, runs, false, &(struct proof){0});
    print_search_interrupted(runs, stderr);
    pthread_sigmask(SIG_UNBLOCK, &exploration->interrupts, NULL);
    (void)raise(number);
    return NULL;
}

/* A signal that the command was started with ignored, as under nohup, stays ignored. */
static void watch_for_interrupts(struct exploration *exploration)
{
    static const int numbers[] = {SIGHUP, SIGINT, SIGTERM};
    struct sigaction action;

    sigemptyset(&exploration->interrupts);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL)
            sigaddset(&exploration->interrupts, numbers[i]);
    }
    pthread_sigmask(SIG_BLOCK, &exploration->interrupts, NULL);
    (void)start_thread(await_interrupt, exploration);
}

static int conclude_exhaustive(struct exploration *exploration, const struct search_result *search)
{
    const struct search_options *options = &exploration->options.search;
    const uint64_t runs = search->runs - search->proof.sampled_runs;

    exploration->proof = search->proof;
    atomic_store_explicit(&exploration->runs, runs, memory_order_relaxed);
    if (!search->proof.is_complete) {
        print_proof_unfinished(runs, &search->proof, stderr);
        return conclude(exploration, NULL, EXIT_SYNCSCOPE_FAILED);
    }
    if (!options->quiet)
        print_proof(runs, search->duration, &search->proof, search->last.ran_instrumented,
                    &options->conditions, stderr);
    return conclude(exploration, NULL, EXIT_SUCCESS);
}

static int conclude_passed(struct exploration *exploration, const struct search_result *search)
{
    const struct search_options *options = &exploration->options.search;

    if (search->is_single_threaded) {
        /* If it forks, its threads are probably in a child, where nothing was explored. */
        print_single_threaded(search->last.has_forked, stderr);
        return conclude(exploration, NULL,
                        search->last.has_forked ? EXIT_SYNCSCOPE_FAILED : EXIT_SUCCESS);
    }
    if (options->is_exhaustive)
        return conclude_exhaustive(exploration, search);
    if (!options->quiet)
        print_search_passed(search->runs, options->seed, search->duration,
                            search->last.ran_instrumented, options->conditions.suppressed_count,
                            stderr);
    return conclude(exploration, NULL, EXIT_SUCCESS);
}

static int conclude_stopped(struct exploration *exploration, const struct search_result *search)
{
    struct replay replay = {0};

    /* Only a replay can send the stack of the thread that is in the call. */
    if (search->last.ending == STOPS_FOR_SYSTEM_CALL)
        replay_run(&replay, exploration->options.command, &search->schedule);
    print_run_stopped(search->last.ending, search->system_call, replay.blocked, stderr);
    return conclude(exploration, NULL, EXIT_SYNCSCOPE_FAILED);
}

/* The runs of a search have no output and no checker, so the failure is replayed to explain it. */
static int conclude_failed(struct exploration *exploration, const struct search_result *search)
{
    const struct explore_options *options = &exploration->options;
    const bool saved = schedule_save(&search->schedule, options->save_path);
    const int save_error = errno;
    struct replay replay;

    print_search_failed(
        search->runs,
        options->search.is_exhaustive && !search->proof.sampled_runs ? NULL : &options->search.seed,
        search->unshrunk_count, search->schedule.count, stderr);
    replay_run(&replay, options->command, &search->schedule);
    if (!replay.finding)
        replay.finding = finding_of_failure(
            options->command[0], search->last.ending != ENDS_BY_ITSELF, search->last.status);
    print_failing_run(replay.finding, stderr);
    if (replay.diverged_at || !search->is_repeatable)
        print_not_repeatable(stderr);
    if (saved)
        print_schedule_saved(options->save_path, options->command, stderr);
    else
        print_schedule_not_saved(save_error, stderr);
    return conclude(exploration, replay.finding, EXIT_FINDINGS);
}

/*
 * Only a replay has the names that a suppression matches. A process can make just one, and this one
 * must show no output, so a child makes it.
 */
static bool race_is_suppressed(const struct explore_options *options,
                               const struct schedule *schedule)
{
    const pid_t child = fork();
    int status;

    if (child == 0) {
        const int nothing = open("/dev/null", O_WRONLY | O_CLOEXEC);
        struct replay replay;

        (void)dup2(nothing, STDOUT_FILENO);
        (void)dup2(nothing, STDERR_FILENO);
        replay_run(&replay, options->command, schedule);
        _exit(replay.finding && replay.finding->kind == FINDING_DATA_RACE &&
                      is_suppressed(&options->suppressions, replay.finding)
                  ? EXIT_SUCCESS
                  : EXIT_FAILURE);
    }
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

/* The search starts again after each race that is suppressed, and then passes over that one. */
static struct search_result search_past_suppressed(struct exploration *exploration)
{
    struct explore_options *options = &exploration->options;
    struct conditions *conditions = &options->search.conditions;

    for (;;) {
        const struct search_result search =
            search_run(options->command, &options->search, &exploration->runs);

        if (search.last.ending != ENDS_IN_RACE || !options->suppressions.first ||
            !race_is_suppressed(options, &search.schedule))
            return search;
        if (conditions->suppressed_count == MAX_SUPPRESSED_RACES)
            die(EXIT_SYNCSCOPE_FAILED, "more than %d races are suppressed; try --no-races",
                MAX_SUPPRESSED_RACES);
        conditions->suppressed_races[conditions->suppressed_count++] = search.schedule.race;
        free(search.schedule.deviations);
    }
}

static int run_search(struct exploration *exploration)
{
    const struct explore_options *options = &exploration->options;

    require_writable(options->save_path);
    if (!may_replace(options->save_path, CONTENT_SCHEDULE))
        die(EXIT_SYNCSCOPE_FAILED, "--save: will not write over %s: it is not a schedule",
            options->save_path);

    const struct search_result search = search_past_suppressed(exploration);
    if (run_has_passed(&search.last))
        return conclude_passed(exploration, &search);
    /* A first run that exceeds its steps may only be long, unless it has mostly just waited. */
    if (!run_has_failed(&search.last) || (search.last.ending == ENDS_ENDLESS && search.runs == 1 &&
                                          search.last.last_progress > search.last.steps / 2))
        return conclude_stopped(exploration, &search);
    return conclude_failed(exploration, &search);
}

static int run_replay(struct exploration *exploration, const struct schedule *schedule)
{
    struct replay replay;

    replay_run(&replay, exploration->options.command, schedule);
    atomic_store_explicit(&exploration->runs, 1, memory_order_relaxed);
    if (replay.result.ending >= FIRST_STOP) {
        print_run_stopped(replay.result.ending, replay.system_call, replay.blocked, stderr);
        return conclude(exploration, NULL, EXIT_SYNCSCOPE_FAILED);
    }
    if (replay.finding)
        print_failing_run(replay.finding, stderr);
    if (replay.diverged_at)
        print_replay_diverged(replay.diverged_at, schedule->steps, replay.finding != NULL, stderr);
    return conclude(exploration, replay.finding,
                    replay.finding ? EXIT_FINDINGS : EXIT_SYNCSCOPE_FAILED);
}

int explore_run(const struct explore_options *options)
{
    static struct exploration exploration; /* the thread that waits for an interrupt never ends */
    struct schedule schedule;

    spawn_prepare(options->command[0]);
    if (options->replay_path)
        schedule_load(&schedule, options->replay_path);
    if (options->under_gdb) {
        if (!replay_under_gdb(options->command, &schedule))
            die(EXIT_SYNCSCOPE_FAILED,
                "the last run under gdb diverged from the schedule, or was left before its end");
        return EXIT_SUCCESS;
    }
    if (options->json_path && are_one_file(options->json_path, options->save_path))
        die(EXIT_SYNCSCOPE_FAILED, "--json names the same file as the schedule");
    exploration.options = *options;
    exploration.json = json_file_at(options->json_path);
    json_file_open(&exploration.json);
    watch_for_interrupts(&exploration);
    return options->replay_path ? run_replay(&exploration, &schedule) : run_search(&exploration);
}
