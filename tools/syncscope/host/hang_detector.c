/* Scans /proc to confirm that every process of the run is blocked at once. */
#include "host/hang_detector.h"

#include <stdlib.h>

#include "host/descendants.h"
#include "host/process_state.h"
#include "support/system.h"

/* While all its threads stay blocked, an agent says so every 150 ms. Older news is ignored. */
#define NEWS_LIFETIME SECOND

/*
 * A scan reads a file for each process on the machine, and a server may be idle for days. So scans
 * slow down once the idle process has had its note.
 */
#define SCAN_PERIOD (100 * MILLISECOND)
#define IDLE_SCAN_PERIOD SECOND

enum {
    /* The first MESSAGE_STILL_BLOCKED after a scan may describe a time before that scan. */
    CONFIRMATIONS = 2
};

struct scan {
    enum cause note_cause; /* why the run may yet go on, or CAUSE_USUAL if it cannot */
    uint64_t fingerprint;  /* equal in two scans only if no thread has run in between */
};

static bool is_all_blocked(const struct blocked_process *process)
{
    return process && process->all_blocked.last_heard &&
           now_ns() - process->all_blocked.last_heard < NEWS_LIFETIME;
}

/* The answer needs the names of the stack frames, which are slow to find, so it is cached. */
static bool is_exiting(struct all_blocked *period, const struct findings *findings)
{
    if (!period->knows_if_exiting) {
        struct finding *hang = finding_decode(&period->hang.message, &findings->options);

        period->is_exiting = hang && hang->process.is_exiting;
        period->knows_if_exiting = true;
        finding_free(hang);
    }
    return period->is_exiting;
}

/* Why the process may yet go on, or CAUSE_USUAL. `period` is NULL unless it is all blocked. */
static enum cause scan_process(pid_t id, struct all_blocked *period,
                               const struct findings *findings, uint64_t *fingerprint)
{
    if (!period) {
        if (!threads_are_blocked(id, BLOCKED_ON_DESCENDANT, fingerprint))
            return CAUSE_OTHER_PROCESS;
        if (handles_stop_signal(id))
            return CAUSE_STOP_HANDLER;
        return may_await_timer(id) ? CAUSE_TIMER : CAUSE_USUAL;
    }
    if (!period->news.is_confirmed && !threads_are_blocked(id, BLOCKED_IN_FUTEX, fingerprint))
        return CAUSE_NO_PROC;
    if (handles_stop_signal(id) && !is_exiting(period, findings))
        return CAUSE_STOP_HANDLER;
    return CAUSE_USUAL;
}

static struct scan scan_processes(const struct blocked *blocked, const struct findings *findings)
{
    struct scan scan = {0};
    size_t count;
    struct descendant *all = list_descendants(&count);

    for (size_t at = 0; at < count && scan.note_cause != CAUSE_OTHER_PROCESS; at++) {
        struct blocked_process *process = blocked_find(blocked, all[at].id);
        struct all_blocked *period = is_all_blocked(process) ? &process->all_blocked : NULL;

        scan.fingerprint += (uint64_t)all[at].id + (period ? period->news.key : 0);
        if (all[at].is_zombie)
            continue;

        const enum cause cause = scan_process(all[at].id, period, findings, &scan.fingerprint);
        if (cause != CAUSE_USUAL)
            scan.note_cause = cause;
    }
    free(all);
    return count ? scan : (struct scan){.note_cause = CAUSE_NO_PROC};
}

/* Whether all were blocked at once: no thread has run since the last scan, and the agents agree. */
static bool confirm_hang(struct hang_detector *detector, struct blocked *blocked, struct scan scan)
{
    const bool is_unchanged = !scan.note_cause && scan.fingerprint == detector->fingerprint;
    bool confirmed = is_unchanged;

    for (struct blocked_process *process = blocked->processes; process; process = process->next) {
        if (!is_unchanged)
            process->all_blocked.confirmations = 0;
        if (is_all_blocked(process) && process->all_blocked.confirmations < CONFIRMATIONS)
            confirmed = false;
    }
    detector->fingerprint = scan.note_cause ? 0 : scan.fingerprint;
    return confirmed;
}

static void report_process(struct all_blocked *period, struct findings *findings,
                           enum cause note_cause, bool run_hangs)
{
    struct finding_header header = period->hang.header;

    if (period->is_reported || (!run_hangs && (period->is_noted || !note_cause)))
        return;
    if (run_hangs) {
        period->is_reported = true;
    } else if (period->news.is_confirmed && is_exiting(period, findings)) {
        /* A hang inside exit() is a finding whatever the others do, but they are not killed. */
        period->is_noted = true;
        header.blocks = false;
    } else if ((uint64_t)(now_ns() - period->since) >= findings->options.stall_time) {
        period->is_noted = true;
        header.kind = NOTE_STALL;
        header.detail = note_cause;
        header.blocks = false;
        header.key++; /* so that a later report of the hang is a separate item */
    } else {
        return;
    }
    findings_add_as(findings, &period->hang.message, &header);
}

void hang_detector_poll(struct hang_detector *detector, struct blocked *blocked,
                        struct watch *watch, struct findings *findings)
{
    if (!blocked->has_news || now_ns() < detector->next_scan)
        return;

    const int64_t began = now_ns();
    const struct scan scan = scan_processes(blocked, findings);
    const bool run_hangs = confirm_hang(detector, blocked, scan);
    bool has_looked = false;

    detector->next_scan = began + SCAN_PERIOD;
    blocked->has_news = false;
    for (struct blocked_process *process = blocked->processes; process; process = process->next) {
        if (!is_all_blocked(process))
            continue;
        if (scan.note_cause && process->all_blocked.is_noted)
            detector->next_scan = began + IDLE_SCAN_PERIOD;
        if (run_hangs && !process->all_blocked.is_reported) {
            if (!has_looked)
                watch_look_now(watch, findings);
            has_looked = true;
            process->all_blocked.is_reported = watch_has_explained(watch, process->id);
        }
        report_process(&process->all_blocked, findings, scan.note_cause, run_hangs);
    }
}
