#include "host/inspect/look.h"

#include <libelf.h>
#include <stdlib.h>
#include <unistd.h>

#include "host/debug_files.h"
#include "host/inspect/calls.h"
#include "host/inspect/checked.h"
#include "host/inspect/fibers.h"
#include "host/inspect/holders.h"
#include "host/inspect/live.h"
#include "host/inspect/memory.h"
#include "host/inspect/modules.h"
#include "host/inspect/names.h"
#include "host/inspect/neighbours.h"
#include "host/inspect/python.h"
#include "host/inspect/unwind.h"
#include "host/inspect/waits.h"
#include "support/system.h"

/* Long enough that a busy program's lock waits are over, and short enough not to be noticed. */
#define PAUSE (200 * MILLISECOND)
#define PAUSE_STEP (MILLISECOND / 2)

/*
 * A deadlocked thread may still wake for a moment, to take a signal or to ask for Python's GIL
 * again. On a busy machine it then looks as if it were running until it gets a turn. So each step
 * reads such threads until it catches them asleep, for this long in all.
 */
#define FIRST_LOOK_TIME (60 * MILLISECOND)
#define SECOND_LOOK_TIME (300 * MILLISECOND)
#define CONFIRMING_TIME SECOND

/* A thread that sleeps for this long at a time was only seen running because it had just woken. */
#define LONG_SLEEP (5 * MILLISECOND)

void inspection_begin(struct inspection *inspection, const char *debug_folder, bool wants_stacks)
{
    *inspection = (struct inspection){.targets_by_id = POINTER_TABLE,
                                      .debug_path = debug_search_path(debug_folder),
                                      .wants_stacks = wants_stacks};
    (void)elf_version(EV_CURRENT);
    holders_forget(inspection);
}

void inspection_end(struct inspection *inspection, struct memory_region *keeper)
{
    names_free(inspection->names);
    for (size_t i = 0; i < inspection->target_count; i++) {
        struct target *target = inspection->targets[i];

        checked_forget(target);
        fibers_free(target);
        python_free(target->python);
        modules_free(target->modules);
        table_clear(&target->tasks_by_id);
        table_clear(&target->tasks_by_pointer);
        table_clear(&target->absl_queues);
        if (!target_is_live(target))
            (void)close(target->core);
    }
    neighbours_forget(inspection);
    holders_forget(inspection);
    table_clear(&inspection->targets_by_id);
    free(inspection->debug_path);
    region_free(&inspection->memory);
    region_move(keeper, &inspection->report_memory);
}

static void add_children(struct inspection *inspection, pid_t id)
{
    const struct neighbour *parent = neighbour_by_id(inspection, id);

    for (const struct neighbour *child = parent ? parent->first_child : NULL; child;
         child = child->next_sibling) {
        if (inspection->target_count >= MAX_TARGETS)
            inspection->has_too_many = true;
        else if (child->id != getpid() && !child->is_zombie)
            live_target(inspection, child->id)->is_descendant = true;
    }
}

void look_add_family(struct inspection *inspection, pid_t id, bool itself)
{
    if (itself)
        live_target(inspection, id)->is_descendant = true;
    else
        add_children(inspection, id);
    for (size_t next = 0; next < inspection->target_count; next++)
        add_children(inspection, inspection->targets[next]->id);
}

static void resolve(struct task *task)
{
    fibers_find(task->target);
    if (task->target->inspection->wants_stacks && target_is_live(task->target) && !task->fiber)
        live_capture_stack(task);
    else if (task->target->inspection->wants_stacks)
        (void)task_stack(task);
    wait_resolve(task);
}

/* A thread that was running, or ready to run, when it was first read. */
struct running_task {
    struct task *task;
    uint64_t switches;    /* at the last reading */
    int64_t asleep_since; /* the first reading of its present sleep, or 0 */
};

/* `began` is from before the state was read, since we too may be preempted at any point. */
static bool is_in_long_sleep(struct running_task *running, const struct task_state *state,
                             int64_t began)
{
    if (state->letter == 'R')
        running->asleep_since = 0;
    else if (!running->asleep_since || state->switches != running->switches)
        running->asleep_since = now_ns();
    running->switches = state->switches;
    return running->asleep_since && began - running->asleep_since >= LONG_SLEEP;
}

/*
 * A thread that mostly runs is to be shown as running, unless it is caught waiting for a lock or in
 * a long sleep. Returns whether it was.
 */
static bool catch_waiting(struct running_task *running)
{
    struct task *task = running->task;
    const struct task before = *task;
    const int64_t began = now_ns();

    task->state = live_state(task);

    const bool is_asleep = is_in_long_sleep(running, &task->state, began);
    if (is_asleep || task->state.call.number == CALL_FUTEX)
        resolve(task);
    if (task->wait.holders || (is_asleep && task->state.letter != 'R'))
        return true;
    task->state = before.state;
    task->wait = before.wait;
    task->stack = before.stack;
    return false;
}

/* A thread that has been read may be waiting for one that started after the threads were listed. */
static void add_late_threads(struct target *target)
{
    const size_t known = target->task_count;

    if (target->refusal || !target_is_live(target) || !live_add_new_tasks(target))
        return;
    for (size_t i = known, count = target->task_count; i < count; i++)
        resolve(target->tasks[i]);
}

void look(struct inspection *inspection)
{
    const bool is_thorough = inspection->wants_stacks && inspection->target_count &&
                             target_is_live(inspection->targets[0]);
    struct running_task *running = NULL;
    size_t count = 0;
    struct task *task;

    FOR_EACH_TASK (task, inspection) {
        resolve(task);
        if (is_thorough && task->state.letter == 'R')
            *APPEND(&inspection->memory, running, count) = (struct running_task){task, 0, 0};
    }
    for (const int64_t end = now_ns() + FIRST_LOOK_TIME; count && now_ns() < end;
         sleep_ns(2 * PAUSE_STEP)) {
        for (size_t i = count; i-- > 0;) {
            if (catch_waiting(&running[i]))
                running[i] = running[--count];
        }
    }
    for (size_t i = 0, targets = inspection->target_count; is_thorough && i < targets; i++)
        add_late_threads(inspection->targets[i]);
}

static bool writes_to_glibc_rwlock(const struct task *task)
{
    return task->wait.exists && task->wait.kind == KIND_RWLOCK && !task->wait.reads &&
           !task->wait.is_in_parking_lot;
}

/* While a writer waits, the count of readers can grow only if new ones are let past it. */
static void pause_and_watch_readers(struct inspection *inspection)
{
    struct watched {
        struct task *writer;
        uint32_t readers;
        bool has_fallen, has_risen;
    } *watched = NULL;
    size_t count = 0;
    struct task *task;

    FOR_EACH_TASK (task, inspection) {
        if (writes_to_glibc_rwlock(task))
            *APPEND(&inspection->memory, watched, count) =
                (struct watched){task, .readers = glibc_rwlock_readers(task)};
    }
    for (const int64_t end = now_ns() + PAUSE; now_ns() < end;) {
        sleep_ns(count ? PAUSE_STEP : PAUSE);
        memory_forget(inspection);
        for (struct watched *lock = watched; count && lock < watched + count; lock++) {
            const uint32_t readers = glibc_rwlock_readers(lock->writer);

            lock->has_fallen |= readers < lock->readers;
            lock->has_risen |= readers > lock->readers;
            lock->readers = readers;
            lock->writer->is_starved = lock->has_fallen && lock->has_risen;
        }
    }
}

static struct task_state state_when_asleep(const struct task *task, int64_t *time_left)
{
    struct task_state state = live_state(task);

    for (; state.letter == 'R' && task->wait.holders && *time_left > 0; *time_left -= PAUSE_STEP) {
        sleep_ns(PAUSE_STEP);
        state = live_state(task);
    }
    return state;
}

/* Some waiters wake now and then, and have a word that changes when their wait is a new one. */
static bool is_same_wait(struct task *task, const struct task_state *state)
{
    return state->switches == task->state.switches ||
           (task->wait.serial_address &&
            memory_word(task->target, task->wait.serial_address) == task->wait.serial);
}

void look_again(struct inspection *inspection)
{
    int64_t time_left = SECOND_LOOK_TIME;
    struct task *task;

    pause_and_watch_readers(inspection);
    FOR_EACH_TASK (task, inspection) {
        const struct task_state state =
            task->wait.exists ? state_when_asleep(task, &time_left) : task->state;

        task->has_stayed = task->wait.exists && states_are_in_same_call(&task->state, &state);
        task->has_slept = task->has_stayed && is_same_wait(task, &state);
        task->is_starved &= task->has_slept;
    }
}

void look_assume_lasting(struct inspection *inspection)
{
    struct task *task;

    FOR_EACH_TASK (task, inspection)
        task->has_stayed = task->has_slept = task->wait.exists;
}

static bool has_same_wait(struct task *task, const struct task_state *state)
{
    const struct task_wait before = task->wait;
    const struct task_state first_state = task->state;

    task->state = *state;
    wait_resolve(task);

    const bool is_same = task->wait.exists && task->wait.address == before.address &&
                         !task->wait.has_deadline &&
                         same_holders(task->wait.holders, before.holders);
    task->state = first_state;
    task->wait = before;
    return is_same;
}

static bool read_states(struct task *const *tasks, size_t count, struct task_state *states)
{
    for (size_t i = 0; i < count; i++) {
        states[i] = live_state(tasks[i]);
        if (!states_are_in_same_call(&tasks[i]->state, &states[i]))
            return false;
    }
    return true;
}

static bool have_same_waits(struct task *const *tasks, size_t count,
                            const struct task_state *states)
{
    struct inspection *inspection = tasks[0]->target->inspection;

    memory_forget(inspection);
    holders_forget(inspection);
    neighbours_forget(inspection);
    for (size_t i = 0; i < count; i++)
        checked_forget(tasks[i]->target);
    for (size_t i = 0; i < count; i++) {
        if (!has_same_wait(tasks[i], &states[i]))
            return false;
    }
    return true;
}

static bool have_slept_since(struct task *const *tasks, size_t count,
                             const struct task_state *states)
{
    for (size_t i = 0; i < count; i++) {
        const struct task_state state = live_state(tasks[i]);

        /* The count is read before the call, so a task that ran between the two needs a third. */
        if (!states_are_in_same_call(&states[i], &state) ||
            live_state(tasks[i]).switches != states[i].switches)
            return false;
    }
    return true;
}

static bool have_no_new_tasks(struct target *const *processes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const size_t known = processes[i]->task_count;

        if (!live_add_new_tasks(processes[i]) || processes[i]->task_count != known)
            return false;
    }
    return true;
}

/* What is read between two equal states of a task was read while it slept. */
bool look_confirm(struct task *const *tasks, size_t task_count, struct target *const *processes,
                  size_t process_count)
{
    struct inspection *inspection = tasks[0]->target->inspection;
    struct task_state *states = allocate_array(task_count, sizeof *states);
    bool is_confirmed = !target_is_live(tasks[0]->target);

    while (!is_confirmed) {
        const int64_t began = now_ns();

        if (read_states(tasks, task_count, states)) {
            is_confirmed = have_same_waits(tasks, task_count, states) &&
                           have_no_new_tasks(processes, process_count);
            if (have_slept_since(tasks, task_count, states))
                break;
            is_confirmed = false;
        }
        if (inspection->time_lost > CONFIRMING_TIME)
            break;
        sleep_ns(PAUSE_STEP);
        inspection->time_lost += now_ns() - began;
    }
    free(states);
    return is_confirmed;
}
