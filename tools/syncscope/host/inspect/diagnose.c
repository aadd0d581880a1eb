#include "host/inspect/diagnose.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "host/inspect/activity.h"
#include "host/inspect/explain.h"
#include "host/inspect/holders.h"
#include "host/inspect/infer.h"
#include "host/inspect/look.h"
#include "host/inspect/modules.h"
#include "host/inspect/names.h"
#include "host/inspect/python.h"
#include "support/system.h"

enum {
    MAX_STALL_NOTES = 5,
    MAX_NAMED_GAPS = 5,
};

static bool touches_descendant(const struct hang *hang)
{
    for (size_t i = 0; i < hang->task_count; i++) {
        if (hang->tasks[i]->target->is_descendant)
            return true;
    }
    return false;
}

/* Each confirmation reads /proc afresh, so try them all in one first. That nearly always works. */
static bool confirm_together(struct inspection *inspection, const struct hang *hangs, size_t count)
{
    struct hang all = {0};

    for (const struct hang *hang = hangs; hang < hangs + count; hang++) {
        for (size_t i = 0; i < hang->task_count; i++)
            *APPEND(&inspection->memory, all.tasks, all.task_count) = hang->tasks[i];
        for (size_t i = 0; i < hang->process_count; i++)
            *APPEND(&inspection->memory, all.processes, all.process_count) = hang->processes[i];
    }

    const bool are_confirmed =
        look_confirm(all.tasks, all.task_count, all.processes, all.process_count);
    inspection->time_lost = 0;
    return are_confirmed;
}

void diagnose_hangs(struct inspection *inspection, struct findings *findings, hang_filter_t *skips,
                    void *context)
{
    size_t count;
    const struct hang *hangs = find_hangs(inspection, false, &count);
    const bool are_all_confirmed = count > 1 && confirm_together(inspection, hangs, count);

    for (size_t i = 0; i < count; i++) {
        const struct hang *hang = &hangs[i];

        if (!are_all_confirmed &&
            !look_confirm(hang->tasks, hang->task_count, hang->processes, hang->process_count))
            continue;
        if (!skips || !skips(context, hang))
            findings_adopt(findings, explain_hang(hang));
    }
}

/* A wait that someone should end soon, as opposed to a wait for work. */
static bool is_stalled(const struct task *task)
{
    const struct task_wait *wait = &task->wait;

    if (!wait->exists || task->is_reported || !task->target->is_descendant)
        return false;
    if (wait->kind == KIND_PIPE)
        return !wait->reads && task->has_slept;
    return task_interest(task) == INTEREST_WAITS_FOR_LOCK && task->has_slept;
}

/* Under `check`, the agent may have noted it. */
static bool has_stall_note(const struct findings *findings, const struct task *task)
{
    const struct finding *note;

    for (uint32_t row = 0;
         !findings->is_inspection && (note = findings_next_shown(findings, &row));) {
        const struct thread_ref *waiter =
            note->kind == NOTE_STALL && note->thread_count ? &note->threads->ref : NULL;

        if (waiter && (task->fiber ? waiter->id < 0 && strcmp(waiter->name, task->name) == 0
                                   : waiter->id == task->id))
            return true;
    }
    return false;
}

struct stall {
    struct stall_key {
        uint64_t target, address;
    } key;
    struct task *first;
    size_t waiters;
    bool is_noted;
};

static int compare_stalls(const void *left, const void *right)
{
    const struct stall *one = left, *other = right;

    return one->waiters != other->waiters
               ? (one->waiters < other->waiters) - (one->waiters > other->waiters)
               : abs(one->first->id) - abs(other->first->id);
}

/* One note stands for all who wait for one object. Those with the most waiters are noted. */
static void note_stalls(struct inspection *inspection, struct findings *findings)
{
    struct table stalls = TABLE_OF(struct stall);
    struct task *task;

    FOR_EACH_TASK (task, inspection) {
        if (!is_stalled(task) || task->is_in_hang)
            continue;

        const uint32_t row =
            row_of(&stalls, &(struct stall_key){(uintptr_t)task->target, task->wait.address});
        struct stall *stall = table_row(&stalls, row);
        stall->first = stall->first && !task->is_starved ? stall->first : task;
        stall->waiters++;
        stall->is_noted |= has_stall_note(findings, task);
    }
    if (stalls.count)
        qsort(stalls.rows, stalls.count, sizeof(struct stall), compare_stalls);
    for (uint32_t row = 0, noted = 0; row < stalls.count && noted < MAX_STALL_NOTES; row++) {
        const struct stall *stall = table_row(&stalls, row);

        if (stall->first->is_reported || stall->is_noted)
            continue;

        struct finding *note = explain_chain(stall->first);
        note->more_waiters = stall->waiters - 1;
        findings_adopt(findings, note);
        noted++;
    }
    table_clear(&stalls);
}

/* A process that handles a signal to stop may just be idle until that comes. */
static bool is_all_blocked(struct target *target)
{
    const uint64_t stop_signals = 1U << SIGHUP | 1U << SIGQUIT | 1U << SIGTERM |
                                  (python_is_in(target) ? 0 : 1U << SIGINT) | 1U << SIGALRM;
    const struct task *task;
    size_t count = 0;

    for (size_t i = 0; (task = target_task_at(target, i)); i++) {
        if (task_has_ended(task))
            continue;
        if (!task->has_slept || task->wait.has_deadline || task->wait.is_shared ||
            task->is_reported || task_is_stopped(task))
            return false;
        count++;
    }
    return count && target->is_descendant && !(target->caught_signals & stop_signals);
}

static void add_gap(FILE *text, size_t *count, const char *gap)
{
    if (++*count <= MAX_NAMED_GAPS)
        (void)fprintf(text, "%s%s", *count > 1 ? "; " : "", gap);
    else if (*count == MAX_NAMED_GAPS + 1)
        (void)fputs("; and more", text);
}

static void list_gaps(struct target *target, FILE *text, size_t *count)
{
    struct memory_region *memory = &target->inspection->memory;

    if (target->refusal && target->id != getpid())
        add_gap(text, count,
                region_format(memory, "process %d \"%s\" cannot be read: %s", target->id,
                              target->program, target->refusal));
    if (target->has_unknown_libsync)
        add_gap(text, count,
                region_format(
                    memory,
                    "process %d has another version of libsync. Use the syncscope of that version",
                    target->id));
    if (target->fiber_gap)
        add_gap(text, count, target->fiber_gap);
    if (target->python && target->python->is_present && !target->python->is_known)
        add_gap(text, count,
                region_format(
                    memory,
                    "the frames and locks of process %d's Python are not known. They are for 3.11 "
                    "to 3.15, when built with the GIL",
                    target->id));
    for (size_t i = 0; target->modules && i < target->modules->count; i++) {
        const struct target_module *module = &target->modules->list[i];

        if (module->file == FILE_MISSING || module->file == FILE_DIFFERENT)
            add_gap(
                text, count,
                region_format(memory, "stacks end in %s, which %s. %s", module->path,
                              module->file == FILE_MISSING ? "cannot be opened"
                                                           : "is not the build that was loaded",
                              target_is_live(target)
                                  ? "Run syncscope with sudo"
                                  : "Inspect the core where it was dumped, or in the same image"));
    }
}

static void note_gaps(struct inspection *inspection, struct findings *findings)
{
    char *detail;
    size_t size, count = 0;
    FILE *text = open_memstream(&detail, &size);

    require_memory(text);
    for (size_t i = 0; i < inspection->target_count; i++)
        list_gaps(inspection->targets[i], text, &count);
    if (inspection->has_too_many)
        add_gap(text, &count,
                region_format(&inspection->memory, "only the first %d processes were read",
                              MAX_TARGETS));
    require_memory(fclose(text) == 0);
    if (count) {
        struct finding *note = finding_new(NOTE_LIMIT, CAUSE_UNREADABLE);

        note->detail = names_copy(inspection, detail);
        findings_adopt(findings, note);
    }
    free(detail);
}

void diagnose_probable_hangs(struct inspection *inspection, struct findings *findings)
{
    size_t count;

    for (size_t i = 0; i < inspection->target_count; i++)
        infer_holders(inspection->targets[i]);

    const struct hang *hangs = find_hangs(inspection, true, &count);
    for (size_t i = 0; i < count; i++) {
        if (hangs[i].is_inferred && touches_descendant(&hangs[i]))
            findings_adopt(findings, explain_hang(&hangs[i]));
    }
}

void diagnose_notes(struct inspection *inspection, struct findings *findings)
{
    diagnose_probable_hangs(inspection, findings);
    note_stalls(inspection, findings);
    for (size_t i = 0; i < inspection->target_count; i++) {
        if (is_all_blocked(inspection->targets[i]))
            findings_adopt(findings, explain_all_blocked(inspection->targets[i]));
    }
    note_gaps(inspection, findings);
}
