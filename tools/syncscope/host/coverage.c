/* Follows each process's exec, load and exit messages, to find the programs that were missed. */
#include "host/coverage.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"
#include "support/system.h"

struct covered_process {
    struct covered_process *next;
    pid_t id;
    bool has_ended;
    /* A child of fork that never waits sends nothing, so it owes no exit message. */
    bool owes_exit_message, sent_exit_message;
    /* It has announced a load, an exec or an exit, so a later MESSAGE_SPAWNED is out of date. */
    bool has_announced;
    char *pending_program; /* it has begun to run this, which has not loaded the agent; or NULL */
    bool is_unreachable;   /* that program could not reach a mailbox even if it loaded the agent */
};

static struct covered_process *find_or_add(struct coverage *coverage, pid_t id)
{
    struct covered_process *process = coverage->processes;

    while (process && process->id != id)
        process = process->next;
    if (!process) {
        process = allocate(1, sizeof *process);
        *process = (struct covered_process){coverage->processes, .id = id};
        coverage->processes = process;
    }
    return process;
}

static void free_process(struct covered_process *process)
{
    free(process->pending_program);
    free(process);
}

static char *copy_name(const char *name)
{
    char *copy = strdup(name);

    require_memory(copy);
    return copy;
}

static void set_pending_program(struct covered_process *process, const char *name)
{
    free(process->pending_program);
    process->pending_program = name ? copy_name(name) : NULL;
}

void coverage_init(struct coverage *coverage, pid_t process, const char *name)
{
    *coverage = (struct coverage){.first_process = process};
    set_pending_program(find_or_add(coverage, process), name);
}

static void take_spawn(struct coverage *coverage, const struct message *message)
{
    struct covered_process *child = find_or_add(coverage, message->header.process);

    if (!child->has_announced)
        set_pending_program(child, (const char *)message->parts);
    child->is_unreachable = message->header.is_cut_off;
}

/* A message in which a process tells of its own load, exec or exit. */
static void take_announcement(struct coverage *coverage, const struct message *message)
{
    const enum message_type type = message->header.type;
    /*
     * The two ids differ if the sender is in another PID namespace. A parent's MESSAGE_SPAWNED has
     * the second, so the pending program is kept under that.
     */
    struct covered_process *sender = find_or_add(coverage, message->sender);
    struct covered_process *process = find_or_add(coverage, message->header.process);

    sender->owes_exit_message |= type == MESSAGE_LOADED;
    if (type != MESSAGE_EXEC)
        sender->sent_exit_message = type == MESSAGE_EXIT;
    process->has_announced = true;
    process->is_unreachable = message->header.is_cut_off;
    set_pending_program(process, type == MESSAGE_EXEC ? (const char *)message->parts : NULL);
    if (type == MESSAGE_LOADED) {
        coverage->loaded_count++;
        coverage->changed = true;
    }
}

void coverage_take(struct coverage *coverage, const struct message *message)
{
    if (message->header.type == MESSAGE_SNAPSHOT)
        find_or_add(coverage, message->sender)->owes_exit_message = true;
    else if (message->header.type == MESSAGE_SPAWNED)
        take_spawn(coverage, message);
    else if (message->header.type < FIRST_CHECKER_MESSAGE)
        take_announcement(coverage, message);
}

void coverage_mark_ended(struct coverage *coverage)
{
    for (struct covered_process *process = coverage->processes; process; process = process->next)
        process->has_ended = process->id > 0 && kill(process->id, 0) != 0 && errno == ESRCH;
}

static void add_missed(struct coverage *coverage, const char *name)
{
    for (size_t i = 0; i < coverage->missed_count; i++) {
        if (strcmp(coverage->missed[i], name) == 0)
            return;
    }
    if (coverage->missed_count < MAX_MISSED_PROGRAMS)
        coverage->missed[coverage->missed_count++] = copy_name(name);
}

static void retire(struct coverage *coverage, const struct covered_process *process)
{
    if (process->pending_program) {
        add_missed(coverage, process->pending_program);
        coverage->missed_unreachable |= process->is_unreachable;
        coverage->missed_first_process |= process->id == coverage->first_process;
        coverage->changed = true;
    }
    if (process->owes_exit_message && !process->sent_exit_message) {
        coverage->lacks_exit_message = true;
        coverage->changed = true;
    }
}

void coverage_retire_marked(struct coverage *coverage, void (*on_end)(void *context, pid_t process),
                            void *context)
{
    for (struct covered_process **link = &coverage->processes, *process; (process = *link);) {
        if (!process->has_ended) {
            link = &process->next;
            continue;
        }
        retire(coverage, process);
        if (on_end)
            on_end(context, process->id);
        *link = process->next;
        free_process(process);
    }
}

void coverage_free(struct coverage *coverage)
{
    for (struct covered_process *process = coverage->processes, *next; process; process = next) {
        next = process->next;
        free_process(process);
    }
    for (size_t i = 0; i < coverage->missed_count; i++)
        free(coverage->missed[i]);
}
