#include "host/inspect/watch.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "host/inspect/activity.h"
#include "host/inspect/calls.h"
#include "host/inspect/checked.h"
#include "host/inspect/diagnose.h"
#include "host/inspect/explain.h"
#include "host/inspect/live.h"
#include "host/inspect/look.h"
#include "host/inspect/overview.h"
#include "host/inspect/sample.h"
#include "host/inspect/waits.h"
#include "support/system.h"

#define LOOK_PERIOD (700 * MILLISECOND)
#define STOP_TIME (100 * MILLISECOND)

enum {
    /* A look reads each of the program's threads. This pause keeps it to 1% of a processor. */
    PAUSE_PER_LOOK_TIME = 100
};

static uint64_t key_of(const struct hang *hang)
{
    uint64_t key = 0;

    for (size_t i = 0; i < hang->cycle_length; i++) {
        const struct task *task = hang->tasks[i];
        /* A fiber's id differs from one look to the next. */
        const uint64_t parts[] = {(uint64_t)(task->fiber ? task->target->id : task->id),
                                  task_sp(task), task->wait.address};

        key += hash_bytes(parts, sizeof parts);
    }
    return key;
}

/* Whether it is the program's, and neither the agent nor an earlier look reports it. */
static bool is_news(const struct watch *watch, const struct hang *hang)
{
    bool is_ours = false, is_agents = true;

    for (size_t i = 0; i < hang->cycle_length; i++) {
        is_ours |= hang->tasks[i]->target->is_descendant;
        is_agents &=
            hang->tasks[i]->target == hang->tasks[0]->target && checked_sees_edge(hang->tasks[i]);
    }
    return is_ours && !is_agents && !pointer_table_get(&watch->reported, key_of(hang));
}

static bool is_within_one_process(const struct hang *hang)
{
    for (size_t i = 0; i < hang->task_count; i++) {
        if (hang->tasks[i]->target != hang->tasks[0]->target ||
            hang->tasks[i]->state.call.number != CALL_FUTEX)
            return false;
    }
    return true;
}

bool watch_has_explained(const struct watch *watch, pid_t process)
{
    return watch->explained.count && pointer_table_get(&watch->explained, (uint64_t)process);
}

static bool skip_unless_news(void *context, const struct hang *hang)
{
    struct watch *watch = context;

    if (!is_news(watch, hang))
        return true;
    pointer_table_set(&watch->reported, key_of(hang), watch);
    if (is_within_one_process(hang))
        pointer_table_set(&watch->explained, (uint64_t)hang->tasks[0]->target->id, watch);
    return false;
}

static void look_at_program(struct watch *watch, struct inspection *inspection,
                            const struct findings *findings, bool wants_stacks)
{
    if (!watch->reported.row_size)
        watch->reported = watch->explained = POINTER_TABLE;
    inspection_begin(inspection, findings->options.debug_folder, wants_stacks);
    look_add_family(inspection, getpid(), false);
    look(inspection);
}

/* This first look unwinds next to nothing, and does not pause. */
static bool seems_to_hang(struct watch *watch, const struct findings *findings)
{
    struct inspection inspection;
    struct memory_region unused = {0};
    size_t count;
    bool any = false;

    look_at_program(watch, &inspection, findings, false);
    look_assume_lasting(&inspection);

    const struct hang *hangs = find_hangs(&inspection, false, &count);
    for (size_t i = 0; i < count; i++)
        any |= is_news(watch, &hangs[i]);
    inspection_end(&inspection, &unused);
    region_free(&unused);
    return any;
}

void watch_look_now(struct watch *watch, struct findings *findings)
{
    struct inspection inspection;

    if (!seems_to_hang(watch, findings))
        return;
    look_at_program(watch, &inspection, findings, true);
    look_again(&inspection);
    diagnose_hangs(&inspection, findings, skip_unless_news, watch);
    inspection_end(&inspection, &findings->memory);
}

int watch_poll(struct watch *watch, struct findings *findings)
{
    if (!watch->next_look)
        watch->next_look = now_ns() + LOOK_PERIOD;
    if (now_ns() >= watch->next_look) {
        const int64_t used = clock_ns(CLOCK_THREAD_CPUTIME_ID);

        watch_look_now(watch, findings);

        const int64_t pause = PAUSE_PER_LOOK_TIME * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - used);
        watch->next_look = now_ns() + (pause > LOOK_PERIOD ? pause : LOOK_PERIOD);
    }
    return (int)((watch->next_look - now_ns()) / MILLISECOND) + 1;
}

/* Where perf events are refused, /proc still shows a thread's place once it has been stopped. */
static void stop_and_unwind(struct inspection *inspection)
{
    struct task *task;

    FOR_EACH_TASK (task, inspection) {
        if (task->state.registers.known || !task->target->is_descendant)
            continue;
        (void)kill(task->target->id, SIGSTOP);
        for (const int64_t end = now_ns() + STOP_TIME;
             !(task->state = live_state(task)).registers.known && !task_has_ended(task) &&
             now_ns() < end;)
            sleep_ns(MILLISECOND);
        live_capture_stack(task);
        task->state.letter = 'R';
        task->state.call.number = PROC_NO_SYSCALL;
    }
}

void watch_report_timeout(struct watch *watch, struct findings *findings, uint64_t limit,
                          bool may_stop)
{
    struct inspection inspection;

    look_at_program(watch, &inspection, findings, true);
    sample_running_tasks(&inspection);
    look_again(&inspection);
    diagnose_hangs(&inspection, findings, skip_unless_news, watch);
    if (may_stop)
        stop_and_unwind(&inspection);
    diagnose_notes(&inspection, findings);

    struct finding *timeout = overview_of(&inspection, FINDING_TIMEOUT, NULL, NULL);
    struct finding *chain = explain_main_thread(&inspection);
    if (chain) {
        timeout->main_chain = region_copy(&timeout->memory, chain, sizeof *chain);
        region_move(&timeout->memory, &chain->memory);
        finding_free(chain);
    }
    timeout->stall_time = limit;
    findings_adopt(findings, timeout);
    inspection_end(&inspection, &findings->memory);
}

void watch_guess_cause(struct watch *watch, struct findings *findings)
{
    struct inspection inspection;

    look_at_program(watch, &inspection, findings, true);
    look_assume_lasting(&inspection);
    diagnose_probable_hangs(&inspection, findings);
    inspection_end(&inspection, &findings->memory);
}

static void add_activity(struct finding *stall, struct finding_thread *thread, struct task *task)
{
    struct thread_event *events =
        region_allocate(&stall->memory, thread->event_count + 1, sizeof *events);

    if (thread->event_count)
        memcpy(events, thread->events, thread->event_count * sizeof *events);
    events[thread->event_count++] = task_activity(task, NULL);
    thread->events = events;
}

void watch_extend_stall(struct finding *stall, pid_t process, const char *debug_folder)
{
    struct inspection inspection;
    struct finding_thread *threads =
        region_copy(&stall->memory, stall->threads, stall->thread_count * sizeof *threads);
    const struct thread_event *wait = thread_last_event(threads, EVENT_WAITS);

    stall->threads = threads;
    inspection_begin(&inspection, debug_folder, false);

    struct target *target = live_target(&inspection, process);
    struct task *waiter = target_task_by_id(target, threads->ref.id);
    struct finding_thread *last = &threads[stall->thread_count - 1];
    struct task *holder = target_task_by_id(target, last->ref.id);

    look(&inspection);
    if (waiter && wait && wait->object && wait->object->kind == KIND_RWLOCK && !wait->reads) {
        look_again(&inspection);
        stall->cause = waiter->is_starved ? CAUSE_STARVED : stall->cause;
    }
    if (holder && !thread_last_event(last, EVENT_WAITS) && !thread_last_event(last, EVENT_JOINS) &&
        last != threads) {
        live_capture_stack(holder);
        wait_resolve(holder);
        sample_running_tasks(&inspection);
        add_activity(stall, last, holder);
    }
    inspection_end(&inspection, &stall->memory);
}
