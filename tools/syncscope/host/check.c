/* The handlers that `syncscope check` gives the supervisor, and its verdict on a run. */
#include "host/check.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "host/blocked.h"
#include "host/findings.h"
#include "host/hang_detector.h"
#include "host/inspect/watch.h"
#include "host/json_file.h"
#include "host/process_state.h"
#include "host/signal_relay.h"
#include "host/spawn.h"
#include "host/supervisor.h"
#include "model/status.h"
#include "report/run_output.h"
#include "report/symbol_advice.h"
#include "support/system.h"

enum {
    PENDING_TIMEOUT_MS = 100 /* while a finding is waiting to be printed */
};

struct check {
    struct check_options options;
    struct supervisor supervisor;
    struct findings findings;
    struct blocked blocked;
    struct hang_detector hang_detector;
    struct watch watch;
    int64_t deadline; /* of --timeout, or 0 if there is none or it has passed */
    struct json_file json;
    bool json_failed; /* the last write did, and the user has been told */
    bool has_verdict; /* the program has ended and been judged. Its descendants may go on. */
};

void check_clear_json(const char *path)
{
    struct json_file file = json_file_at(path);
    struct findings none;

    if (!json_file_accepts(&file, false))
        return;
    findings_init(&none);

    json_t *document = check_document(findings_to_json(&none), (struct check_state){0});
    findings_free(&none);
    if (!json_file_write(&file, document)) {
        print_json_failure(errno, stderr);
        exit(EXIT_SYNCSCOPE_FAILED);
    }
}

static void save_json(struct check *check, bool is_final)
{
    if (!json_file_accepts(&check->json, is_final))
        return;

    const struct check_state state = {
        .missed_programs = check->supervisor.coverage.missed,
        .missed_count = check->supervisor.coverage.missed_count,
        .is_running = check->supervisor.loop.children.any_left,
        .is_conclusive = check->has_verdict && findings_gap(&check->findings) == GAP_NONE,
    };
    const bool written =
        json_file_write(&check->json, check_document(findings_to_json(&check->findings), state));
    if (!written && !check->json_failed)
        print_json_failure(errno, stderr);
    check->json_failed = !written;
}

static void on_start(void *context)
{
    static char buffer[1 << 16];
    struct check *check = context;

    if (check->options.timeout)
        check->deadline = now_ns() + (int64_t)check->options.timeout;
    /* Each finding is then one write, so the program's own output cannot land in the middle. */
    (void)setvbuf(stderr, buffer, _IOFBF, sizeof buffer);
    save_json(check, false);
}

static void on_message(void *context, const struct message *message)
{
    struct check *check = context;

    findings_take(&check->findings, message);
    blocked_take(&check->blocked, message);
}

static void act_on_hang(struct check *check, bool has_timed_out)
{
    if (check->options.keep_running) {
        print_hang_is_left(check->findings.blocked, stderr);
    } else {
        children_kill_all(&check->supervisor.loop.children);
        print_hang_was_ended(has_timed_out, stderr);
    }
    (void)fflush(stderr);
    check->findings.blocked = 0;
}

/* The limit is on the program. Descendants that outlive it, such as a daemon, have none. */
static bool is_timed(const struct check *check)
{
    return check->deadline && !check->supervisor.loop.children.program_has_ended;
}

static int on_wake(void *context)
{
    struct check *check = context;
    struct findings *findings = &check->findings;

    supervisor_retire_ended(&check->supervisor);

    const bool was_blocked = findings->blocked;
    hang_detector_poll(&check->hang_detector, &check->blocked, &check->watch, findings);
    if (findings->blocked && !was_blocked)
        watch_guess_cause(&check->watch, findings);

    int sleep = findings->blocked ? IDLE_TIMEOUT_MS : watch_poll(&check->watch, findings);
    const bool has_timed_out = is_timed(check) && !findings->blocked && now_ns() >= check->deadline;
    if (has_timed_out) {
        check->deadline = 0;
        watch_report_timeout(&check->watch, findings, check->options.timeout,
                             !check->options.keep_running);
        findings->blocked = check->supervisor.loop.children.program;
    }
    if (findings_print(findings, findings->blocked != 0) && sleep > PENDING_TIMEOUT_MS)
        sleep = PENDING_TIMEOUT_MS;
    if (findings->changed)
        save_json(check, false);
    findings->changed = false;
    if (findings->blocked)
        act_on_hang(check, has_timed_out);

    const int64_t left = is_timed(check) ? (check->deadline - now_ns()) / MILLISECOND + 1 : sleep;
    sleep = left < sleep ? (int)left : sleep;
    return sleep < 1 ? 1 : sleep < IDLE_TIMEOUT_MS ? sleep : IDLE_TIMEOUT_MS;
}

/*
 * Whether the run was ended from outside, and so may have been hung. A server that is asked to
 * stop, and does so cleanly, has had its whole run.
 */
static bool was_cut_short(const struct check *check)
{
    const int status = check->supervisor.loop.children.status;

    if (WIFSIGNALED(status) && !signal_means_crash(WTERMSIG(status)))
        return true;
    if (relay_was_asked_to_stop())
        return status != 0 || blocked_any_wanted_a_lock(&check->blocked);
    return status != 0 && blocked_any_was_killed(&check->blocked);
}

/* Adds a note for each reason why the program may have faults besides those that were found. */
static void note_gaps(struct check *check)
{
    struct findings *findings = &check->findings;
    const struct coverage *coverage = &check->supervisor.coverage;
    const bool were_killed = check->supervisor.loop.children.were_killed;
    const bool has_lost =
        !were_killed && receiver_has_lost_findings(&check->supervisor.loop.receiver);

    supervisor_retire_ended(&check->supervisor); /* a finding may have arrived during that wait */
    if (has_lost)
        findings_add_note(findings, NOTE_LIMIT, CAUSE_LOST);
    if (coverage->missed_unreachable)
        findings_add_note(findings, NOTE_LIMIT, CAUSE_CUT_OFF);
    else if (coverage->missed_first_process && !check->has_verdict)
        findings_add_note(findings, NOTE_LIMIT, CAUSE_UNCHECKED);
    if (check->has_verdict || were_killed)
        return;
    if (was_cut_short(check))
        blocked_note_cut_short(&check->blocked, findings);
    else
        blocked_note_killed(&check->blocked, findings);
}

static void conclude(void *context)
{
    struct check *check = context;

    note_gaps(check);
    check->has_verdict = true;
    (void)findings_print(&check->findings, true);
    save_json(check, true);
}

/* A run that was cut short keeps the program's own status, unless that would read as success. */
static int wait_status_of(const struct check *check)
{
    const enum gap gap = findings_gap(&check->findings);
    const int status = check->supervisor.loop.children.status;

    if (findings_count(&check->findings))
        return W_EXITCODE(EXIT_FINDINGS, 0);
    if (check->json_failed || gap == GAP_UNSEEN || (gap == GAP_CUT_SHORT && status == 0))
        return W_EXITCODE(EXIT_SYNCSCOPE_FAILED, 0);
    return status;
}

static void print_symbol_advice(const struct findings *findings)
{
    struct symbol_advice advice = {0};
    const struct finding *finding;

    for (uint32_t row = 0; (finding = findings_next_shown(findings, &row));)
        symbol_advice_add(&advice, finding);
    symbol_advice_print(&advice, stderr);
}

static int on_program_end(void *context)
{
    struct check *check = context;
    const struct coverage *coverage = &check->supervisor.coverage;

    if (coverage->loaded_count == 0)
        save_json(check, true); /* since the next call then exits */
    supervisor_require_agent(&check->supervisor, "checked");
    conclude(check);
    print_symbol_advice(&check->findings);
    print_missed_programs(coverage->missed, coverage->missed_count, "NOT CHECKED", stderr);
    findings_print_totals(&check->findings, check->options.quiet, coverage->missed_count > 0);
    if (check->supervisor.loop.children.any_left && !check->options.quiet)
        print_check_goes_on(stderr);
    return wait_status_of(check);
}

void check_run(const struct check_options *options)
{
    static const struct supervisor_ops ops = {
        .agent_name = "syncscope-check-agent.so",
        .on_start = on_start,
        .on_message = on_message,
        .on_wake = on_wake,
        .on_program_end = on_program_end,
        .on_all_end = conclude,
    };
    static struct check check;
    uint64_t settings[SETTING_COUNT] = {
        [SETTING_MEMORY_LIMIT] = options->memory_limit, [SETTING_STALL] = options->stall_time};

    spawn_prepare(options->command[0]);
    record_inherited_pipes();
    check.options = *options;
    findings_init(&check.findings);
    check.findings.suppressions = options->suppressions;
    check.findings.options.debug_folder = options->debug_folder;
    check.findings.extend_stall = watch_extend_stall;
    check.findings.options.stall_time = options->stall_time;
    check.json = json_file_at(options->json_path);
    json_file_open(&check.json);
    supervise(&check.supervisor, options->command, settings, &ops, &check);
}
