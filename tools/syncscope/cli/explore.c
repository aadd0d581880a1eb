#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <sync/microlock.h>

#include "cli/cli.h"
#include "host/json_file.h"
#include "host/launch.h"
#include "host/replay.h"
#include "host/search.h"
#include "report/json.h"
#include "report/words.h"
#include "support/system.h"

#define DEFAULT_SCHEDULE "syncscope.schedule"

static const char usage[] =
    "Usage: syncscope explore [OPTION]... -- PROGRAM [ARGUMENT]...\n"
    "Runs PROGRAM many times, one thread at a time and choosing each switch, until it crashes,\n"
    "hangs or exits with a status other than 0. Then shrinks that schedule, and saves it.\n"
    "\n"
    "  --runs N          how many schedules to try (default 10000)\n"
    "  --seed N          another seed tries other schedules (default 1)\n"
    "  --save FILE       where to save one that fails (default " DEFAULT_SCHEDULE ")\n"
    "  --replay FILE     run that schedule, once\n"
    "  --gdb             with --replay: run it under gdb\n"
    "  --json FILE       also write the finding there\n"
    "  --early-timeouts  let a timeout of a second or more pass while other threads can run\n"
    "  -j, --jobs N      how many runs at once (default: one a processor)\n"
    "  -q, --quiet       print nothing unless it fails\n"
    "  -h, --help\n"
    "\n"
    "It switches at pthread, C11, semaphore, sleep and futex calls. To switch at every shared\n"
    "access too, and model store buffers, compile with -fsanitize=thread, and link with\n"
    "-lsyncscope-explore in place of that option.\n"
    "\n"
    "Exit status: 66 with a finding; 125 if syncscope failed, could not control the program, or a\n"
    "replay diverged; 126 if PROGRAM cannot be run; 127 if it is not found; otherwise 0.\n"
    "\n"
    "Examples:\n"
    "  syncscope explore -- ./queue-test\n"
    "  syncscope explore --replay " DEFAULT_SCHEDULE " --gdb -- ./queue-test\n";

enum {
    OPTION_RUNS = FIRST_LONG_OPTION,
    OPTION_SEED,
    OPTION_SAVE,
    OPTION_REPLAY,
    OPTION_GDB,
    OPTION_JSON,
    OPTION_EARLY_TIMEOUTS,
};

static const char letters[] = "+:hj:q";
static const struct option long_options[] = {
    {"runs", required_argument, NULL, OPTION_RUNS},
    {"seed", required_argument, NULL, OPTION_SEED},
    {"save", required_argument, NULL, OPTION_SAVE},
    {"replay", required_argument, NULL, OPTION_REPLAY},
    {"gdb", no_argument, NULL, OPTION_GDB},
    {"json", required_argument, NULL, OPTION_JSON},
    {"early-timeouts", no_argument, NULL, OPTION_EARLY_TIMEOUTS},
    {"jobs", required_argument, NULL, 'j'},
    {"quiet", no_argument, NULL, 'q'},
    {"help", no_argument, NULL, 'h'},
    {0},
};

struct session {
    struct search search;
    const char *save_path, *replay_path;
    sigset_t interrupts;
    struct json_file json;
    bool under_gdb;
};

/* These take over `finding`, which may be NULL. */
static void save_json(struct session *session, json_t *finding, uint64_t done, bool is_conclusive)
{
    const char *path = session->json.path;

    if (!json_file_write(&session->json,
                         json_pack("{s[o*] sI sb}", "findings", finding, "schedules", whole(done),
                                   "conclusive", is_conclusive)))
        die(EXIT_SYNCSCOPE_FAILED, "cannot write %s: %s", path, strerror(errno));
}

/* The first to call this gives the last word: the search, or an interrupt. */
static void claim_ending(void) SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    static sync_microlock_t ending;

    sync_microlock_lock(&ending);
}

static int finish(struct session *session, json_t *finding, int status)
{
    claim_ending();
    if (json_file_takes(&session->json, true))
        save_json(session, finding, session->search.done, status != EXIT_SYNCSCOPE_FAILED);
    return status;
}

static void *await_interrupt(void *argument)
{
    struct session *session = argument;
    int number;

    (void)sigwait(&session->interrupts, &number);
    claim_ending();

    const uint64_t done = session->search.done;
    if (json_file_takes(&session->json, true))
        save_json(session, NULL, done, false);
    (void)fprintf(stderr,
                  "\nsyncscope: interrupted after %s. This is not a finding, and not a pass.\n",
                  say_amount(done, "schedule", "schedules").text);
    pthread_sigmask(SIG_UNBLOCK, &session->interrupts, NULL);
    (void)raise(number);
    return NULL;
}

static void watch_for_interrupts(struct session *session)
{
    static const int numbers[] = {SIGHUP, SIGINT, SIGTERM};
    struct sigaction action;

    sigemptyset(&session->interrupts);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL)
            sigaddset(&session->interrupts, numbers[i]);
    }
    pthread_sigmask(SIG_BLOCK, &session->interrupts, NULL);
    (void)start_thread(await_interrupt, session);
}

static const char *name_of_call(long number)
{
    static const struct {
        long number;
        const char *name;
    } calls[] = {
        {SYS_read, "read"},
        {SYS_readv, "read"},
        {SYS_write, "write"},
        {SYS_writev, "write"},
        {SYS_recvfrom, "recv"},
        {SYS_recvmsg, "recv"},
        {SYS_sendto, "send"},
        {SYS_sendmsg, "send"},
        {SYS_accept4, "accept"},
        {SYS_connect, "connect"},
        {SYS_ppoll, "poll"},
        {SYS_pselect6, "select"},
        {SYS_epoll_pwait, "epoll_wait"},
        {SYS_wait4, "wait"},
        {SYS_openat, "open"},
        {SYS_rt_sigtimedwait, "sigwait"},
        {SYS_rt_sigsuspend, "sigsuspend"},
        {SYS_futex, "a futex call that libc or inline assembly makes"},
#ifdef __x86_64__
        {SYS_accept, "accept"},
        {SYS_poll, "poll"},
        {SYS_epoll_wait, "epoll_wait"},
        {SYS_pause, "pause"},
#endif
    };

    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        if (calls[i].number == number)
            return calls[i].name;
    }
    return "a system call";
}

static int explain_stop(struct session *session, const struct result *result, long system_call,
                        const json_t *blocked)
{
    static const char *const reasons[ENDING_COUNT] = {
        [ENDS_ENDLESS] = "it had not ended after ten million steps, so it spins or is too long",
        [STOPS_FOR_SHARED_WAIT] = "its threads wait for another process",
        [STOPS_FOR_SIGNAL] = "its threads wait for a signal handler",
        [STOPS_FOR_FOREIGN_THREAD] =
            "it has a thread that was started before main, or by libc itself",
        [STOPS_FOR_FUTEX_OPERATION] = "it uses a priority-inheriting futex or FUTEX_WAKE_OP",
        [STOPS_FOR_THREAD_COUNT] = "it starts more than 4,096 threads",
        [STOPS_FOR_LAYOUT] = "the pthread objects here are not laid out as the agent expects",
        [STOPS_FOR_NO_INSTRUMENTATION] =
            "it ran no instrumented code; compile it with -fsanitize=thread and without -flto",
        [STOPS_FOR_TIME] = "a thread ran for 30 seconds without a step",
    };

    if (result->ending == STOPS_FOR_SYSTEM_CALL)
        (void)fprintf(stderr,
                      "syncscope: cannot explore the program: a thread blocks in %s, which "
                      "syncscope does not control. No other thread runs meanwhile.\n",
                      name_of_call(system_call));
    else
        (void)fprintf(stderr, "syncscope: cannot explore the program: %s.\n",
                      reasons[result->ending]);
    write_last_stack(blocked, stderr);
    (void)fputs("syncscope: this is not a finding, and not a pass.\n", stderr);
    return finish(session, NULL, EXIT_SYNCSCOPE_FAILED);
}

static int explain_pass(struct session *session)
{
    const struct search *search = &session->search;

    if (search->is_only_schedule && search->last.has_forked) {
        (void)fputs("syncscope: cannot explore the program: it starts no thread, and the processes "
                    "that it starts are not controlled. Give the test itself as PROGRAM.\n",
                    stderr);
        return finish(session, NULL, EXIT_SYNCSCOPE_FAILED);
    }
    if (search->is_only_schedule)
        (void)fputs("syncscope: the program starts no thread, so there is nothing to explore.\n",
                    stderr);
    else if (!search->quiet)
        (void)fprintf(stderr,
                      "syncscope: no failure in %s (seed %llu, %s). That is a sample, and no "
                      "proof.\n  Not modelled: %s; signals; other processes; input and output.\n",
                      say_amount(search->done, "schedule", "schedules").text,
                      (unsigned long long)search->seed, say_time((uint64_t)search->duration).text,
                      search->last.is_deep
                          ? "reordering other than of an atomic store with a later load; accesses "
                            "in code\n  that is not instrumented"
                          : "switches between two calls, and store buffers (see "
                            "-lsyncscope-explore in --help);\n  other reordering");
    return finish(session, NULL, EXIT_SUCCESS);
}

static void put_replay_command(const struct session *session, const char *title, const char *option)
{
    char *command = quoted_words((const char *const *)session->search.command);
    char *path = quoted_words((const char *const[]){session->save_path, NULL});
    char *self = quoted_words((const char *const[]){program_invocation_name, NULL});

    (void)fprintf(stderr, "  %s", title);
    put_escaped(stderr, self, ESCAPE_CONTROLS);
    (void)fputs(" explore --replay ", stderr);
    put_escaped(stderr, path, ESCAPE_CONTROLS);
    (void)fprintf(stderr, "%s -- ", option);
    put_escaped(stderr, command, ESCAPE_CONTROLS);
    (void)fputc('\n', stderr);
    free(command);
    free(path);
    free(self);
}

static void put_failure(const json_t *finding)
{
    if (json_array_size(json_object_get(finding, "switches")))
        (void)fputs("\nsyncscope: the schedule:\n", stderr);
    write_switches(finding, stderr);
    write_finding(finding, false, stderr);
}

static int explain_failure(struct session *session)
{
    const struct search *search = &session->search;
    const bool saved = schedule_save(&search->schedule, session->save_path);
    const int save_error = errno;
    struct replay replay;

    (void)fprintf(
        stderr,
        "syncscope: schedule %s of seed %llu fails. It made %s, and needs %s. Running it again:\n",
        say_count(search->done).text, (unsigned long long)search->seed,
        say_amount(search->unshrunk_count, "unusual choice", "unusual choices").text,
        say_count(search->schedule.count).text);
    replay_run(&replay, search->command, &search->schedule);
    if (!replay.finding)
        replay.finding =
            finding_of_ending(search->command[0], search->last.ending, search->last.status);
    put_failure(replay.finding);
    if (replay.off_course_at || !search->is_repeatable)
        (void)fputs("syncscope: that schedule does not replay exactly. The program depends on "
                    "something else too, such as a random number, a file or an address.\n",
                    stderr);
    if (saved) {
        (void)fputs("syncscope: the schedule is saved.\n", stderr);
        put_replay_command(session, "Replay it:  ", "");
        put_replay_command(session, "Under gdb:  ", " --gdb");
    } else {
        (void)fprintf(stderr,
                      "syncscope: cannot save the schedule: %s. The same seed finds it again.\n",
                      strerror(save_error));
    }
    return finish(session, replay.finding, EXIT_FINDINGS);
}

static int explore(struct session *session)
{
    struct search *search = &session->search;
    struct replay replay = {0};

    require_writable(session->save_path);
    if (!schedule_may_replace(session->save_path))
        die(EXIT_SYNCSCOPE_FAILED, "--save: will not write over %s: it is not a schedule",
            session->save_path);
    search_run(search);
    if (search->last.ending == STOPS_FOR_SYSTEM_CALL) /* to learn where */
        replay_run(&replay, search->command, &search->schedule);
    if (search->last.ending >= FIRST_STOP ||
        (search->last.ending == ENDS_ENDLESS && search->done == 1))
        return explain_stop(session, &search->last, search->system_call, replay.blocked);
    return has_failed(&search->last) ? explain_failure(session) : explain_pass(session);
}

static int replay(struct session *session, const struct schedule *schedule)
{
    struct replay replay;

    if (session->under_gdb) {
        if (!replay_under_gdb(session->search.command, schedule))
            die(EXIT_SYNCSCOPE_FAILED,
                "the last run under gdb diverged from the schedule, or was left before its end");
        return EXIT_SUCCESS;
    }
    replay_run(&replay, session->search.command, schedule);
    session->search.done = 1;
    if (replay.result.ending >= FIRST_STOP)
        return explain_stop(session, &replay.result, replay.system_call, replay.blocked);
    if (replay.finding)
        put_failure(replay.finding);
    if (replay.off_course_at)
        (void)fprintf(
            stderr,
            "syncscope: the replay diverged from the schedule by step %s of %s, and %s. The "
            "program or its input has changed, or it depends on something else too.\n",
            say_count(replay.off_course_at).text, say_count(schedule->steps).text,
            replay.finding ? "still failed" : "did not fail");
    return finish(session, replay.finding, replay.finding ? EXIT_FINDINGS : EXIT_SYNCSCOPE_FAILED);
}

static int run(struct session *session)
{
    struct schedule *schedule = &session->search.schedule;

    if (session->under_gdb && !session->replay_path)
        die(EXIT_SYNCSCOPE_FAILED, "--gdb needs --replay");
    if (session->under_gdb && session->json.path)
        die(EXIT_SYNCSCOPE_FAILED, "--gdb does not go with --json");
    launch_prepare(session->search.command[0]);
    if (session->replay_path)
        schedule_load(schedule, session->replay_path);
    if (session->json.path && are_one_file(session->json.path, session->save_path))
        die(EXIT_SYNCSCOPE_FAILED, "--json names the same file as the schedule");
    json_file_open(&session->json);
    if (!session->under_gdb)
        watch_for_interrupts(session);
    return session->replay_path ? replay(session, schedule) : explore(session);
}

int explore_command(int argc, char **argv)
{
    static struct session session = {{.seed = 1, .runs = 10000}, .save_path = DEFAULT_SCHEDULE};

    session.json = json_file_of_options(argc, argv, letters, long_options);
    if (json_file_takes(&session.json, false))
        save_json(&session, NULL, 0, false);
    for (int option; (option = next_option(argc, argv, letters, long_options)) != -1;) {
        switch (option) {
        case OPTION_RUNS:
            session.search.runs = parse_integer("--runs", optarg, 1, UINT32_MAX);
            break;
        case OPTION_SEED:
            session.search.seed = parse_integer("--seed", optarg, 0, UINT64_MAX);
            break;
        case OPTION_SAVE:
            session.save_path = require_file_name("--save", optarg);
            break;
        case OPTION_REPLAY:
            session.replay_path = optarg;
            break;
        case OPTION_GDB:
            session.under_gdb = true;
            break;
        case OPTION_JSON:
            break;
        case OPTION_EARLY_TIMEOUTS:
            session.search.fires_any_timeout = true;
            break;
        case 'j':
            session.search.jobs = (unsigned)parse_integer("--jobs", optarg, 1, 1024);
            break;
        case 'q':
            session.search.quiet = true;
            break;
        default:
            return print_help(usage);
        }
    }
    session.search.command = program_after_options(argc, argv);
    return run(&session);
}
