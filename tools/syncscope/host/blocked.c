#include "host/blocked.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "host/descendants.h"
#include "support/system.h"

/* An agent that is still blocked says so every 150 ms. */
#define LONGEST_SILENCE SECOND
#define BETWEEN_LOOKS (100 * MILLISECOND)

enum {
    /* The first to come after a look at /proc may tell of a time before that look. */
    CONFIRMATIONS = 2
};

struct blocked_process {
    struct blocked_process *next;
    pid_t id;
    /* The last MESSAGE_WAITING and MESSAGE_ALL_BLOCKED. Without `parts`, there is none. */
    struct message waiting, standstill;
    bool has_exited, was_ended_by_handler;
    /* Of that standstill. */
    struct still_blocked news;
    int64_t since, last_heard;
    unsigned confirmations;
    bool is_inspected, is_exiting, is_noted, is_reported;
};

static void keep(struct message *copy, const struct message *message)
{
    const size_t size = (size_t)(message->header.sizes[0] + message->header.sizes[1]);

    free(copy->parts);
    *copy = *message;
    copy->parts = message->header.sizes[1] < sizeof(struct finding_header)
                      ? NULL
                      : memcpy(allocate(size + 1, 1), message->parts, size);
}

static struct finding_header header_of(const struct message *message)
{
    struct finding_header header;

    memcpy(&header, message->parts + message->header.sizes[0], sizeof header);
    return header;
}

/* Adds the message under another header, and leaves it as it was. */
static void add_as(struct findings *findings, const struct message *message,
                   struct finding_header header)
{
    const struct finding_header original = header_of(message);
    unsigned char *place = message->parts + message->header.sizes[0];

    memcpy(place, &header, sizeof header);
    findings_add(findings, message);
    memcpy(place, &original, sizeof original);
}

static struct blocked_process *find_process(const struct blocked *blocked, pid_t id)
{
    struct blocked_process *process = blocked->processes;

    while (process && process->id != id)
        process = process->next;
    return process;
}

static void forget(struct blocked *blocked, struct blocked_process *process)
{
    struct blocked_process **link = &blocked->processes;

    while (*link != process)
        link = &(*link)->next;
    *link = process->next;
    free(process->waiting.parts);
    free(process->standstill.parts);
    free(process);
}

static bool wanted_a_lock(const struct blocked_process *process)
{
    return process->waiting.parts && header_of(&process->waiting).detail == CAUSE_LOCK_WAIT;
}

void blocked_take(struct blocked *blocked, const struct message *message)
{
    const enum message_type type = message->header.type;
    struct blocked_process *process = find_process(blocked, message->sender);

    if (!process && (type == MESSAGE_WAITING || type == MESSAGE_ALL_BLOCKED)) {
        process = allocate(1, sizeof *process);
        *process = (struct blocked_process){blocked->processes, .id = message->sender};
        blocked->processes = process;
    }
    if (!process)
        return;
    if (type == MESSAGE_WAITING) {
        keep(&process->waiting, message);
        process->has_exited = false;
    } else if (type == MESSAGE_ALL_BLOCKED) {
        keep(&process->standstill, message);
        *process = (struct blocked_process){process->next, process->id, process->waiting,
                                            process->standstill, .since = now_ns()};
    } else if (type == MESSAGE_STILL_BLOCKED && process->standstill.parts &&
               message->header.sizes[0] == sizeof process->news) {
        memcpy(&process->news, message->parts, sizeof process->news);
        process->last_heard =
            process->news.key == header_of(&process->standstill).key ? now_ns() : 0;
        process->confirmations++;
        blocked->has_news = true;
    } else if (type == MESSAGE_ENDED_BY_HANDLER) {
        process->was_ended_by_handler = true;
    } else if (type == MESSAGE_EXIT && wanted_a_lock(process)) {
        process->has_exited = true;
    } else if (type == MESSAGE_EXIT || type == MESSAGE_LOADED) {
        forget(blocked, process);
    }
}

static bool is_at_standstill(const struct blocked_process *process)
{
    return process && process->last_heard && now_ns() - process->last_heard < LONGEST_SILENCE;
}

/* It takes the stacks' names, and so is put off until it matters. */
static bool is_exiting(struct blocked_process *process, const struct findings *findings)
{
    if (!process->is_inspected) {
        struct finding_header header;
        json_t *finding =
            finding_to_json(process->standstill.parts, process->standstill.header.sizes,
                            findings->options, &header);

        process->is_exiting = is_true_in(json_object_get(finding, "process"), "exiting");
        process->is_inspected = true;
        json_decref(finding);
    }
    return process->is_exiting;
}

struct look {
    enum cause note_cause; /* CAUSE_USUAL if there is none */
    uint64_t fingerprint;  /* the same twice only if no thread has run in between */
};

static struct look look_at_processes(const struct blocked *blocked, const struct findings *findings)
{
    struct look look = {0};
    size_t count;
    struct descendant *all = list_descendants(&count);

    for (size_t at = 0; at < count && look.note_cause != CAUSE_OTHER_PROCESS; at++) {
        struct blocked_process *process = find_process(blocked, all[at].id);
        const bool stands = is_at_standstill(process);

        look.fingerprint += (uint64_t)all[at].id + (stands ? process->news.key : 0);
        if (all[at].has_ended)
            continue;
        if (!(stands && process->news.is_confirmed) &&
            !threads_are_blocked(all[at].id, stands, &look.fingerprint))
            look.note_cause = stands ? CAUSE_NO_PROC : CAUSE_OTHER_PROCESS;
        else if (handles_stop_signal(all[at].id) && !(stands && is_exiting(process, findings)))
            look.note_cause = CAUSE_STOP_HANDLER;
        else if (!stands && may_await_timer(all[at].id))
            look.note_cause = CAUSE_TIMER;
    }
    free(all);
    return count ? look : (struct look){.note_cause = CAUSE_NO_PROC};
}

/* Whether all were blocked at one moment: nothing has run between two looks, and the agents agree.
 */
static bool is_confirmed(struct blocked *blocked, struct look look)
{
    const bool is_unchanged = !look.note_cause && look.fingerprint == blocked->fingerprint;
    bool confirmed = is_unchanged;

    for (struct blocked_process *process = blocked->processes; process; process = process->next) {
        process->confirmations *= is_unchanged;
        confirmed &= !is_at_standstill(process) || process->confirmations >= CONFIRMATIONS;
    }
    blocked->fingerprint = look.note_cause ? 0 : look.fingerprint;
    return confirmed;
}

static void judge_process(struct blocked_process *process, struct findings *findings,
                          enum cause note_cause, bool all_hang)
{
    struct finding_header told = header_of(&process->standstill);

    if (process->is_reported || (!all_hang && (process->is_noted || !note_cause)))
        return;
    if (all_hang) {
        process->is_reported = true;
    } else if (process->news.is_confirmed && is_exiting(process, findings)) {
        /* Nothing that the others do will let it finish, but they are left as they are. */
        process->is_noted = true;
        told.blocks = false;
    } else if ((uint64_t)(now_ns() - process->since) >= findings->options.stall_time) {
        process->is_noted = true;
        told.kind = NOTE_STALL;
        told.detail = note_cause;
        told.blocks = false;
        told.key++;
    } else {
        return;
    }
    add_as(findings, &process->standstill, told);
}

void blocked_judge(struct blocked *blocked, struct findings *findings)
{
    if (!blocked->has_news || now_ns() < blocked->next_look)
        return;

    const int64_t began = now_ns();
    const struct look look = look_at_processes(blocked, findings);
    const bool all_hang = is_confirmed(blocked, look);

    /* A look takes time for each process on the machine. A server may idle for days. */
    blocked->next_look = began + BETWEEN_LOOKS;
    blocked->has_news = false;
    for (struct blocked_process *process = blocked->processes; process; process = process->next) {
        if (!is_at_standstill(process))
            continue;
        if (look.note_cause && process->is_noted)
            blocked->next_look = began + LONGEST_SILENCE;
        judge_process(process, findings, look.note_cause, all_hang);
    }
}

static bool has_waiters(const struct blocked_process *process)
{
    return process->waiting.parts &&
           process->waiting.header.sizes[1] > sizeof(struct finding_header);
}

static bool was_killed(const struct blocked_process *process)
{
    return has_waiters(process) && !process->has_exited && kill(process->id, 0) != 0 &&
           errno == ESRCH;
}

bool blocked_any_was_killed(const struct blocked *blocked)
{
    for (const struct blocked_process *one = blocked->processes; one; one = one->next) {
        if (was_killed(one))
            return true;
    }
    return false;
}

bool blocked_any_wanted_a_lock(const struct blocked *blocked)
{
    for (const struct blocked_process *one = blocked->processes; one; one = one->next) {
        if (wanted_a_lock(one))
            return true;
    }
    return false;
}

void blocked_note_cut_short(const struct blocked *blocked, struct findings *findings)
{
    bool any = false;

    for (const struct blocked_process *one = blocked->processes; one; one = one->next) {
        if (has_waiters(one))
            findings_add(findings, &one->waiting);
        any |= has_waiters(one);
    }
    if (!any)
        findings_add_note(findings, NOTE_CUT_SHORT, CAUSE_USUAL);
}

void blocked_note_killed(const struct blocked *blocked, struct findings *findings)
{
    for (const struct blocked_process *one = blocked->processes; one; one = one->next) {
        if (was_killed(one) && !one->was_ended_by_handler && !one->is_noted &&
            (one->standstill.parts || wanted_a_lock(one))) {
            struct finding_header header = header_of(&one->waiting);

            header.note_cause = CAUSE_OTHER_PROCESS;
            add_as(findings, &one->waiting, header);
        }
    }
}
