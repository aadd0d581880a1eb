#include "host/profile/sampler.h"

#include <stdlib.h>
#include <unistd.h>

#include "host/profile/watched.h"
#include "support/system.h"

enum {
    MAX_INSPECTED = 256 /* processes at once. A small one takes 0.6 MB */
};

#define IDLE_WINDOW (50 * MILLISECOND)
/* A child of fork sends no message until it waits, so it has to be searched for. */
#define SEARCH_PERIOD (50 * MILLISECOND)

struct sampled_process {
    struct sampled_process *next;
    struct watched_process watched;
};

void sampler_init(struct sampler *sampler, int64_t from)
{
    *sampler = (struct sampler){NULL, sampling_plan_start(from), from,
                                .idle_time = machine_idle_time(), .idle_read_at = now_ns()};
}

static void remove_process(struct sampled_process **link)
{
    struct sampled_process *process = *link;

    *link = process->next;
    watched_forget(&process->watched);
    free(process);
}

void sampler_free(struct sampler *sampler)
{
    while (sampler->processes)
        remove_process(&sampler->processes);
}

static struct watched_process *find_or_add(struct sampler *sampler, pid_t id)
{
    struct sampled_process *process = sampler->processes;

    while (process && process->watched.id != id)
        process = process->next;
    if (!process) {
        process = allocate(1, sizeof *process);
        *process = (struct sampled_process){sampler->processes, {.id = id}};
        sampler->processes = process;
    }
    return &process->watched;
}

void sampler_take(struct sampler *sampler, const struct message *message)
{
    if (message->header.type == MESSAGE_LOADED)
        watched_forget(find_or_add(sampler, message->sender));
    else if (message->header.type == MESSAGE_TRACE)
        (void)find_or_add(sampler, message->sender);
}

static void add_children(struct sampler *sampler, pid_t parent)
{
    char text[4096];
    const size_t length = proc_read_task_file(parent, parent, "children", text, sizeof text);

    /* Each id is followed by a space, unless it has been cut off. */
    for (const char *at = text; at < text + length;) {
        const pid_t child = (pid_t)proc_parse_number(&at, 10);

        if (!child || *at++ != ' ')
            break;
        (void)find_or_add(sampler, child);
    }
}

/* It finds the children of main threads, and orphans, and goes one generation deeper each time. */
static void search(struct sampler *sampler, int64_t now)
{
    for (const struct sampled_process *process = sampler->processes; process;
         process = process->next)
        add_children(sampler, process->watched.id);
    add_children(sampler, getpid());
    sampler->next_search = now + SEARCH_PERIOD;
}

/* Returns whether the program was using all its processors. */
static bool tick(struct sampler *sampler, struct recording *recording, struct tick due)
{
    struct sampling_round round = {&recording->sampled, &sampler->processors, .tick = due};
    size_t inspected = 0;

    if (due.time >= sampler->next_search)
        search(sampler, due.time);
    for (const struct sampled_process *one = sampler->processes; one; one = one->next)
        inspected += one->watched.target != NULL;
    for (struct sampled_process **link = &sampler->processes; *link;) {
        struct watched_process *process = &(*link)->watched;
        struct process_trace *trace = recording_find_trace(recording, process->id, process->target);

        round.samples = trace ? &trace->samples : NULL;
        round.names = trace && recording->settings.has_timeline ? &trace->names : NULL;
        round.is_full = inspected >= MAX_INSPECTED;
        inspected -= process->target != NULL;
        if (watched_sample(process, &round)) {
            inspected += process->target != NULL;
            link = &(*link)->next;
        } else {
            remove_process(link);
        }
    }
    recording->settings.processors = processors_count(&sampler->processors);
    recording_add_tick(recording, &round.tick);
    return round.tick.running >= recording->settings.processors;
}

static bool is_any_waiting(const struct mailboxes *mailboxes)
{
    for (size_t i = 0; i < MAILBOX_COUNT; i++) {
        if (mailboxes->all[i] && !waiter_count_is_zero(&mailboxes->all[i]->waiters))
            return true;
    }
    return false;
}

/* Other programs count too: a server's load often comes from the same machine. */
static bool is_machine_busy(struct sampler *sampler, int64_t now)
{
    if (now - sampler->idle_read_at >= IDLE_WINDOW) {
        const int64_t idle_time = machine_idle_time();

        sampler->machine_is_busy =
            idle_time - sampler->idle_time < (now - sampler->idle_read_at) / 2;
        sampler->idle_time = idle_time;
        sampler->idle_read_at = now;
    }
    return sampler->machine_is_busy;
}

int sampler_run(struct sampler *sampler, struct recording *recording,
                const struct mailboxes *mailboxes)
{
    struct sampling_plan *plan = &sampler->plan;
    const int64_t now = now_ns();

    if (now >= plan->next_poll) {
        const bool is_waiting = is_any_waiting(mailboxes), is_busy = is_machine_busy(sampler, now);
        const int64_t weight = sampling_plan_poll(plan, now, is_waiting, is_busy);

        if (weight) {
            const int64_t used = clock_ns(CLOCK_THREAD_CPUTIME_ID);
            const bool is_saturated = tick(
                sampler, recording, (struct tick){now, (uint64_t)weight, .has_waiter = is_waiting});

            sampling_plan_charge(plan, is_waiting, clock_ns(CLOCK_THREAD_CPUTIME_ID) - used,
                                 is_busy || is_saturated);
        }
    }
    return (int)earlier((later(plan->next_poll - now_ns(), 0) + MILLISECOND - 1) / MILLISECOND,
                        1000);
}
