#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/cli.h"
#include "host/blocked.h"
#include "host/findings.h"
#include "host/json_file.h"
#include "host/launch.h"
#include "host/recording.h"
#include "host/relay.h"
#include "report/json.h"
#include "report/rows.h"
#include "report/words.h"
#include "support/system.h"

static const char usage[] =
    "Usage: syncscope check [OPTION]... -- PROGRAM [ARGUMENT]...\n"
    "Runs PROGRAM, and explains each deadlock, hang or misuse of a lock in it and its children.\n"
    "A hang that nothing could end, not even a request to stop, ends them all.\n"
    "\n"
    "  --json FILE          also write the findings there\n"
    "  --stall SECONDS      print a note on a wait that has lasted so long (default 3)\n"
    "  --suppress FILE      leave out the findings that match its KIND:PATTERN lines\n"
    "  --keep-running       leave a hung program for a debugger\n"
    "  --debug-dir DIR      also look there for separate debug files\n"
    "  --memory-limit MIB   for the agent, in each process (default 1024)\n"
    "  -q, --quiet          print nothing if there is nothing to report\n"
    "  -h, --help\n"
    "\n"
    "Kinds: deadlock, self-deadlock, stuck-wait, lock-order, exit-holding-lock, bad-unlock,\n"
    "destroy-held, fork-held-lock, use-after-destroy; and stall, which is only a note.\n"
    "\n"
    "Exit status: 66 with findings; 125 if syncscope failed, could not attach or is inconclusive;\n"
    "126 if PROGRAM cannot be run; 127 if it is not found; otherwise the program's own.\n"
    "\n"
    "Examples:\n"
    "  syncscope check -- ./server --threads 8\n"
    "  syncscope check --json findings.json --suppress known.txt -- make test\n";

enum {
    OPTION_JSON = FIRST_LONG_OPTION,
    OPTION_STALL,
    OPTION_SUPPRESS,
    OPTION_KEEP_RUNNING,
    OPTION_DEBUG_DIR,
    OPTION_MEMORY_LIMIT,
};

static const char letters[] = "+:hq";
static const struct option long_options[] = {
    {"json", required_argument, NULL, OPTION_JSON},
    {"stall", required_argument, NULL, OPTION_STALL},
    {"suppress", required_argument, NULL, OPTION_SUPPRESS},
    {"keep-running", no_argument, NULL, OPTION_KEEP_RUNNING},
    {"debug-dir", required_argument, NULL, OPTION_DEBUG_DIR},
    {"memory-limit", required_argument, NULL, OPTION_MEMORY_LIMIT},
    {"quiet", no_argument, NULL, 'q'},
    {"help", no_argument, NULL, 'h'},
    {0},
};

enum {
    BUSY_PAUSE_MS = 100,
    IDLE_PAUSE_MS = 1000,
};

struct session {
    char **command;
    struct json_file json;
    bool json_failed;
    bool keeps_running, quiet;
    uint64_t settings[SETTING_COUNT];
    struct launch launch;
    struct inbox inbox;
    struct recording recording; /* only for which programs have loaded the agent */
    struct findings findings;
    struct blocked blocked;
    bool has_verdict; /* the program has ended, and its run has been judged */
};

/* Takes over `unchecked`. Returns whether the file was written. */
static bool write_document(struct session *session, json_t *unchecked, bool is_conclusive)
{
    json_t *whole = findings_to_json(&session->findings);

    require_memory(json_object_update_new(whole, json_pack("{so sb sb}", "not_checked", unchecked,
                                                           "running", session->launch.any_left,
                                                           "conclusive", is_conclusive)) == 0);

    const bool written = json_file_write(&session->json, whole);
    if (!written && !session->json_failed)
        (void)fprintf(stderr, "syncscope: --json: cannot write the file: %s\n", strerror(errno));
    session->json_failed = !written;
    return written;
}

static void save_json(struct session *session, bool is_last)
{
    const struct profile *settled = &session->recording.settled;

    if (!json_file_takes(&session->json, is_last))
        return;

    json_t *unchecked = json_array();
    for (uint32_t i = 0; i < settled->missed_programs.count; i++)
        append_json(unchecked, json_of_text(profile_string(
                                   settled, profile_missed_program(settled, i)->key.path)));
    (void)write_document(session, unchecked,
                         session->has_verdict && findings_gap(&session->findings) == GAP_NONE);
}

static void take(void *context, const struct message *message)
{
    struct session *session = context;

    findings_take(&session->findings, message);
    blocked_take(&session->blocked, message);
}

/* A server that is asked to stop, and does so in good order, has had its whole run. */
static bool was_cut_short(const struct session *session)
{
    const int status = session->launch.status;

    if (WIFSIGNALED(status) && !signal_means_crash(WTERMSIG(status)))
        return true;
    if (relay_was_asked_to_stop())
        return status != 0 || blocked_any_wanted_a_lock(&session->blocked);
    return status != 0 && blocked_any_was_killed(&session->blocked);
}

/* Adds a note for each reason why there may be more than was found. */
static void note_gaps(struct session *session)
{
    struct findings *findings = &session->findings;
    const bool has_lost = !session->launch.was_killed && inbox_has_lost_findings(&session->inbox);

    recording_settle(&session->recording, &session->inbox);
    if (has_lost)
        findings_add_note(findings, NOTE_LIMIT, CAUSE_LOST);
    if (session->recording.has_cut_off)
        findings_add_note(findings, NOTE_LIMIT, CAUSE_CUT_OFF);
    else if (session->recording.misses_program && !session->has_verdict)
        findings_add_note(findings, NOTE_LIMIT, CAUSE_UNCHECKED);
    if (session->has_verdict || session->launch.was_killed)
        return;
    if (was_cut_short(session))
        blocked_note_cut_short(&session->blocked, findings);
    else
        blocked_note_killed(&session->blocked, findings);
}

static void act_on_hang(struct session *session)
{
    if (session->keeps_running) {
        (void)fprintf(stderr, "syncscope: the program is left running. Next: gdb -p %d\n",
                      session->findings.blocked);
    } else {
        launch_kill_all(&session->launch);
        (void)fputs("syncscope: the program cannot go on, so it has been ended. --keep-running "
                    "leaves it for a debugger.\n",
                    stderr);
    }
    (void)fflush(stderr);
    session->findings.blocked = 0;
}

static void check_while(struct session *session, bool (*goes_on)(const struct launch *launch))
{
    for (bool holds_back = false; goes_on(&session->launch);) {
        inbox_wait(&session->inbox, session->launch.child_events,
                   holds_back ? BUSY_PAUSE_MS : IDLE_PAUSE_MS);
        launch_reap(&session->launch);
        recording_settle(&session->recording, &session->inbox);
        blocked_judge(&session->blocked, &session->findings);
        holds_back = findings_print(&session->findings, session->findings.blocked != 0);
        if (session->findings.changed)
            save_json(session, false);
        session->findings.changed = false;
        if (session->findings.blocked)
            act_on_hang(session);
    }
    recording_settle(&session->recording, &session->inbox);
}

static void conclude(struct session *session)
{
    note_gaps(session);
    session->has_verdict = true;
    (void)findings_print(&session->findings, true);
    save_json(session, true);
}

/* Returns a status of wait(2). One that is not 0 already says that a run was cut short. */
static int status_of(const struct session *session)
{
    const enum gap gap = findings_gap(&session->findings);

    if (findings_count(&session->findings))
        return W_EXITCODE(EXIT_FINDINGS, 0);
    if (session->json_failed || gap == GAP_UNSEEN || (gap && session->launch.status == 0))
        return W_EXITCODE(EXIT_SYNCSCOPE_FAILED, 0);
    return session->launch.status;
}

static void run(struct session *session)
{
    static char buffer[1 << 16];

    launch_prepare(session->command[0]);
    json_file_open(&session->json);
    inbox_open(&session->inbox, session->settings);
    launch_program(&session->launch, "syncscope-check-agent.so", session->command,
                   session->settings);
    /* So that the program's own output does not come in the middle of a finding. */
    (void)setvbuf(stderr, buffer, _IOFBF, sizeof buffer);
    recording_init(&session->recording, session->launch.program, session->command[0]);
    session->recording.listen = take;
    session->recording.listener = session;
    save_json(session, false);

    check_while(session, launch_program_runs);
    if (session->recording.settled.process_count == 0)
        save_json(session, true);
    recording_require_agent(&session->recording, &session->launch, session->command[0], "checked");
    conclude(session);
    recording_put_missed(&session->recording, "NOT CHECKED");
    findings_print_totals(&session->findings, session->quiet,
                          session->recording.settled.missed_programs.count > 0);
    if (session->launch.any_left && !session->quiet)
        (void)fputs(
            "syncscope: the program has left processes running. They are checked until they end.\n",
            stderr);
    launch_finish(&session->launch, status_of(session));
    if (session->launch.any_left) {
        (void)setsid();
        check_while(session, launch_any_runs);
        conclude(session);
    }
    recording_free(&session->recording);
}

int check_command(int argc, char **argv)
{
    static struct session session = {
        .settings = {[SETTING_MEMORY_LIMIT] = DEFAULT_MEMORY_LIMIT, [SETTING_STALL] = 3 * SECOND}};

    findings_init(&session.findings);
    session.json = json_file_of_options(argc, argv, letters, long_options);
    if (json_file_takes(&session.json, false) && !write_document(&session, json_array(), false))
        return EXIT_SYNCSCOPE_FAILED;
    for (int option; (option = next_option(argc, argv, letters, long_options)) != -1;) {
        switch (option) {
        case OPTION_JSON:
            break;
        case OPTION_STALL:
            session.settings[SETTING_STALL] = (uint64_t)parse_seconds("--stall", optarg);
            break;
        case OPTION_SUPPRESS:
            suppressions_read(&session.findings.suppressions, optarg);
            break;
        case OPTION_KEEP_RUNNING:
            session.keeps_running = true;
            break;
        case OPTION_DEBUG_DIR:
            session.findings.options.debug_folder = real_folder(optarg);
            break;
        case OPTION_MEMORY_LIMIT:
            session.settings[SETTING_MEMORY_LIMIT] = parse_memory_limit(optarg);
            break;
        case 'q':
            session.quiet = true;
            break;
        default:
            return print_help(usage);
        }
    }
    session.findings.options.stall_time = session.settings[SETTING_STALL];
    session.command = program_after_options(argc, argv);
    run(&session);
    return EXIT_SUCCESS;
}
