/* Stores each process's reports of blocked threads, and turns them into notes. */
#include "host/blocked.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "support/system.h"

/* Replaces what was stored. A message with no valid header leaves nothing stored. */
static void store(struct stored_finding *stored, const struct message *message)
{
    const size_t size = (size_t)(message->header.sizes[0] + message->header.sizes[1]);

    free(stored->message.parts);
    stored->message = *message;
    stored->message.parts = finding_read_header(message, &stored->header)
                                ? memcpy(allocate(size + 1, 1), message->parts, size)
                                : NULL;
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
    free(process->waiting.message.parts);
    free(process->all_blocked.hang.message.parts);
    free(process);
}

static bool wanted_a_lock(const struct blocked_process *process)
{
    return process->waiting.message.parts && process->waiting.header.detail == CAUSE_LOCK_WAIT;
}

static void take_all_blocked(struct blocked_process *process, const struct message *message)
{
    free(process->all_blocked.hang.message.parts);
    process->all_blocked = (struct all_blocked){.since = now_ns()};
    store(&process->all_blocked.hang, message);
    process->has_exited = process->was_ended_by_handler = false;
}

static void take_still_blocked(struct blocked *blocked, struct all_blocked *period,
                               const struct message *message)
{
    if (!period->hang.message.parts || message->header.sizes[0] != sizeof period->news)
        return;
    memcpy(&period->news, message->parts, sizeof period->news);
    period->last_heard = period->news.key == period->hang.header.key ? now_ns() : 0;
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
        store(&process->waiting, message);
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
    return process->waiting.message.parts &&
           process->waiting.message.header.sizes[1] > sizeof(struct finding_header);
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
            findings_add(findings, &one->waiting.message);
        any |= has_waiters(one);
    }
    if (!any)
        findings_add_note(findings, NOTE_CUT_SHORT, CAUSE_USUAL);
}

void blocked_note_killed(const struct blocked *blocked, struct findings *findings)
{
    for (const struct blocked_process *one = blocked->processes; one; one = one->next) {
        if (was_killed(one) && !one->was_ended_by_handler && !one->all_blocked.is_noted &&
            (one->all_blocked.hang.message.parts || wanted_a_lock(one))) {
            struct finding_header header = one->waiting.header;

            header.note_cause = CAUSE_OTHER_PROCESS;
            findings_add_as(findings, &one->waiting.message, &header);
        }
    }
}
