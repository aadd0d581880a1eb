#include "host/blocked.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "support/system.h"

/* Replaces `copy`. Its `parts` become NULL if the message is too short to be a finding. */
static void copy_message(struct message *copy, const struct message *message)
{
    const size_t size = (size_t)(message->header.sizes[0] + message->header.sizes[1]);

    free(copy->parts);
    *copy = *message;
    copy->parts = message->header.sizes[1] < sizeof(struct finding_header)
                      ? NULL
                      : memcpy(allocate(size + 1, 1), message->parts, size);
}

struct finding_header finding_header_of(const struct message *message)
{
    struct finding_header header;

    memcpy(&header, message->parts + message->header.sizes[0], sizeof header);
    return header;
}

void add_with_header(struct findings *findings, const struct message *message,
                     struct finding_header header)
{
    const struct finding_header original = finding_header_of(message);
    unsigned char *place = message->parts + message->header.sizes[0];

    memcpy(place, &header, sizeof header);
    findings_add(findings, message);
    memcpy(place, &original, sizeof original);
}

struct blocked_process *blocked_find(const struct blocked *blocked, pid_t id)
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
    free(process->all_blocked.message.parts);
    free(process);
}

static bool wanted_a_lock(const struct blocked_process *process)
{
    return process->waiting.parts && finding_header_of(&process->waiting).detail == CAUSE_LOCK_WAIT;
}

static void take_all_blocked(struct blocked_process *process, const struct message *message)
{
    free(process->all_blocked.message.parts);
    process->all_blocked = (struct all_blocked){.since = now_ns()};
    copy_message(&process->all_blocked.message, message);
    process->has_exited = process->was_ended_by_handler = false;
}

static void take_still_blocked(struct blocked *blocked, struct all_blocked *period,
                               const struct message *message)
{
    if (!period->message.parts || message->header.sizes[0] != sizeof period->news)
        return;
    memcpy(&period->news, message->parts, sizeof period->news);
    period->last_heard = period->news.key == finding_header_of(&period->message).key ? now_ns() : 0;
    period->confirmations++;
    blocked->has_news = true;
}

void blocked_take(struct blocked *blocked, const struct message *message)
{
    const enum message_type type = message->header.type;
    struct blocked_process *process = blocked_find(blocked, message->sender);

    if (!process && (type == MESSAGE_WAITING || type == MESSAGE_ALL_BLOCKED)) {
        process = allocate(1, sizeof *process);
        *process = (struct blocked_process){blocked->processes, .id = message->sender};
        blocked->processes = process;
    }
    if (!process)
        return;
    if (type == MESSAGE_WAITING) {
        copy_message(&process->waiting, message);
        process->has_exited = false;
    } else if (type == MESSAGE_ALL_BLOCKED) {
        take_all_blocked(process, message);
    } else if (type == MESSAGE_STILL_BLOCKED) {
        take_still_blocked(blocked, &process->all_blocked, message);
    } else if (type == MESSAGE_ENDED_BY_HANDLER) {
        process->was_ended_by_handler = true;
    } else if (type == MESSAGE_EXIT && wanted_a_lock(process)) {
        process->has_exited = true; /* the record is kept for blocked_any_wanted_a_lock() */
    } else if (type == MESSAGE_EXIT || type == MESSAGE_LOADED) {
        forget(blocked, process);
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
        if (was_killed(one) && !one->was_ended_by_handler && !one->all_blocked.is_noted &&
            (one->all_blocked.message.parts || wanted_a_lock(one))) {
            struct finding_header header = finding_header_of(&one->waiting);

            header.note_cause = CAUSE_OTHER_PROCESS;
            add_with_header(findings, &one->waiting, header);
        }
    }
}
