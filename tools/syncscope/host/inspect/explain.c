#include "host/inspect/explain.h"

#include <signal.h>
#include <stdlib.h>

#include "host/inspect/activity.h"
#include "host/inspect/calls.h"
#include "host/inspect/checked.h"
#include "host/inspect/holders.h"
#include "host/inspect/names.h"
#include "host/process_state.h"

enum {
    MAX_CHAIN = 16
};

static bool is_gone(const struct holders *holders)
{
    return holders && (holders->liveness != THREAD_IS_ALIVE || holders->predates_fork);
}

/* Lists the tasks, of which the first `chain_length` each wait for the next. */
static struct finding *finding_of(enum finding_kind kind, enum cause cause,
                                  struct task *const *tasks, size_t count, size_t chain_length)
{
    struct finding *finding = finding_new(kind, cause);
    struct target *target = tasks[0]->target;
    struct finding_thread *threads = region_allocate(&finding->memory, count + 1, sizeof *threads);

    finding->process.id = target->id;
    finding->process.program = names_copy(target->inspection, target->program);
    finding->process.is_exiting = tasks[0]->wait.is_at_exit;
    finding->threads = threads;
    finding->chain_length = chain_length;
    for (size_t i = 0; i < count; i++) {
        threads[finding->thread_count++] =
            task_as_thread(tasks[i], i < chain_length ? tasks[(i + 1) % chain_length] : NULL);
        tasks[i]->is_reported = true;
        if (i + 1 == chain_length && is_gone(tasks[i]->wait.holders))
            threads[finding->thread_count++] = gone_owner_as_thread(tasks[i]);
    }
    return finding;
}

static bool may_have_timer(struct target *target)
{
    return checked_has_alarm(target) || (may_await_timer(target->id) && !is_shell(target->id) &&
                                         !target_cleans_up_on_signals(target));
}

/*
 * A signal ends a wait in the kernel, which is how programs put a time limit on a file lock. It may
 * also end a whole process, which frees the others.
 */
static bool timer_may_end(const struct hang *hang)
{
    pid_t checked = 0;
    bool spans_processes = false;

    for (size_t i = 0; i < hang->task_count; i++)
        spans_processes |= hang->tasks[i]->target != hang->tasks[0]->target;
    for (size_t i = 0; i < hang->task_count; i++) {
        const struct task *task = hang->tasks[i];

        if (task->target->id == checked ||
            (!spans_processes && task->state.call.number == CALL_FUTEX))
            continue;
        if (may_have_timer(task->target))
            return true;
        checked = task->target->id;
    }
    return false;
}

struct finding *explain_hang(const struct hang *hang)
{
    const struct holders *holders = hang->tasks[0]->wait.holders;
    const enum cause cause = holders->is_interrupted ? CAUSE_OWN_HANDLER
                             : holders->is_last_resort && hang->cycle_length == 1 ? CAUSE_NO_HOLDER
                                                                                  : CAUSE_USUAL;
    struct finding *finding =
        finding_of(hang->kind, cause, hang->tasks, hang->task_count, hang->cycle_length);

    finding->note_cause = hang->is_inferred     ? CAUSE_INFERRED
                          : timer_may_end(hang) ? CAUSE_TIMER
                                                : CAUSE_USUAL;
    finding->blocks = finding->note_cause == CAUSE_USUAL;
    return finding;
}

static struct task *likelier(struct task *best, struct task *task)
{
    return task_interest(task) > (best ? task_interest(best) : INTEREST_NONE) ? task : best;
}

static bool is_listed(struct task *const *chain, size_t count, const struct task *task)
{
    for (size_t i = 0; i < count; i++) {
        if (chain[i] == task)
            return true;
    }
    return false;
}

/* Of the tasks in the way of the chain's last, the likeliest that it does not have yet; or NULL. */
static struct task *next_in_chain(struct task *const *chain, size_t count)
{
    const struct holders *holders = chain[count - 1]->wait.holders;
    struct task *best = NULL;

    for (size_t i = 0; holders && !is_gone(holders) && i < holders->count; i++) {
        const struct holder *holder = &holders->list[i];
        struct task *const *tasks = holder->task ? &holder->task : holder->target->tasks;

        for (size_t at = 0; at < (holder->task ? 1 : holder->target->task_count); at++)
            best = is_listed(chain, count, tasks[at]) ? best : likelier(best, tasks[at]);
        /* The process that took a file lock is likelier than any that has only inherited it. */
        if (best && chain[count - 1]->wait.kind == KIND_FILE_LOCK)
            break;
    }
    return best;
}

struct finding *explain_chain(struct task *task)
{
    struct task *chain[MAX_CHAIN] = {task};
    size_t count = 1;

    while (count < MAX_CHAIN && (chain[count] = next_in_chain(chain, count)))
        count++;
    return finding_of(NOTE_STALL, task->is_starved ? CAUSE_STARVED : CAUSE_CHAIN, chain, count,
                      count);
}

struct finding *explain_main_thread(const struct inspection *inspection)
{
    struct task *task = next_task(&(struct task_iterator){.inspection = inspection});

    return task ? explain_chain(task) : NULL;
}

struct finding *explain_all_blocked(struct target *target)
{
    struct task **tasks =
        allocate_array(target->task_count + target->fiber_count, sizeof(struct task *));
    size_t count = 0;

    /* The fibers come first, since the threads may only be waiting for one to run. */
    for (; count < target->fiber_count; count++)
        tasks[count] = target->fibers[count];
    for (size_t i = 0; i < target->task_count; i++) {
        if (!task_has_ended(target->tasks[i]))
            tasks[count++] = target->tasks[i];
    }

    struct finding *finding = finding_of(
        FINDING_STUCK_WAIT, target->is_forked && count == 1 ? CAUSE_LOST_WAKERS : CAUSE_USUAL,
        tasks, count, 0);
    finding->note_cause = CAUSE_INFERRED;
    free(tasks);
    return finding;
}
