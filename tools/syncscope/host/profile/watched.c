#include "host/profile/watched.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include <sync/impl/slot.h>

#include "host/inspect/calls.h"
#include "host/inspect/live.h"
#include "host/inspect/look.h"
#include "host/inspect/memory.h"
#include "host/inspect/modules.h"
#include "host/inspect/sample.h"
#include "host/inspect/unwind.h"
#include "host/profile/task_stack.h"
#include "support/system.h"

enum {
    /* An inspection keeps each stack that it unwinds, and each thread that it has ever seen. */
    MAX_UNWINDS = 20000,
    MAX_ENDED_THREADS = 1000,
    MAX_SAMPLED_NODES = 1 << 20,
    WRAPPER_DEPTH = 8, /* a wrapper of the agent's is among this many innermost frames */
};

/* A thread that is ready to run, and gets no processor within this, counts as preempted. */
#define RUNNING_TIME (300 * MICROSECOND)
#define LEAST_INSPECTION_TIME (500 * MILLISECOND)
#define NAME_LIFETIME (500 * MILLISECOND)
#define ROUND_SLEEP (50 * MICROSECOND)

enum blocking {
    BLOCKING_UNKNOWN, /* it was running, or has woken since */
    BLOCKING_IN_KNOWN_WAIT,
    BLOCKING_IN_UNSEEN_WAIT,
    BLOCKING_ASLEEP,
    BLOCKING_OTHERWISE,
};

/* The last sample of a thread, which holds for as long as the thread does not run. */
struct watched_thread {
    struct watched_thread_key {
        uint64_t id;
    } key;
    uint64_t turns;
    struct task_state
        known_wait; /* the last call that was in a wrapper, so as not to unwind again */
    uint32_t node;
    enum blocking blocking;
};

void watched_forget(struct watched_process *process)
{
    struct memory_region unwanted = {0};

    if (process->target)
        inspection_end(&process->inspection, &unwanted);
    region_free(&unwanted);
    table_clear(&process->threads);
    *process = (struct watched_process){.id = process->id};
}

static bool is_futex_call(const struct proc_syscall *call)
{
    return call->number == CALL_FUTEX || call->number == CALL_FUTEX_WAITV ||
           call->number == CALL_FUTEX_WAIT;
}

static bool may_await_lock(const struct proc_syscall *call)
{
    return is_futex_call(call) || call->number == CALL_FLOCK || call->number == CALL_SEMOP ||
           call->number == CALL_SEMTIMEDOP ||
           (call->number == CALL_FCNTL &&
            ((int)call->arguments[1] == F_SETLKW || (int)call->arguments[1] == F_OFD_SETLKW));
}

static bool is_in_wrapper(struct task *task)
{
    for (size_t at = 0; at < task->stack.depth && at < WRAPPER_DEPTH; at++) {
        if (module_is_agent(module_at(task->target, task->stack.frames[at].pc)))
            return true;
    }
    return false;
}

static bool is_openmp_frame(struct task *task, size_t at)
{
    const struct target_module *module = module_at(task->target, task->stack.frames[at].pc);

    return module_is_named(module, "libgomp") || module_is_named(module, "libomp") ||
           module_is_named(module, "libiomp");
}

static bool is_in_openmp(struct task *task)
{
    for (size_t at = 0; at < task->stack.depth && at < 2; at++) {
        if (is_openmp_frame(task, at))
            return true;
    }
    return false;
}

/* The runtime yields as it spins. It also calls the program, so its callee must be libc. */
static bool spins_at_barrier(struct task *task)
{
    const size_t callees =
        task->stack.depth &&
        module_is_named(module_at(task->target, task->stack.frames[0].pc), "libc.so");

    return callees < task->stack.depth && is_openmp_frame(task, callees) && !is_in_wrapper(task);
}

/* A sleep whose length is no round number has most likely been worked out from a deadline. */
static bool sleeps_for_set_time(struct task *task)
{
    const struct proc_syscall *call = &task->state.call;
    const bool has_clock = call->number == CALL_CLOCK_NANOSLEEP;
    int64_t length[2]; /* seconds and nanoseconds */

    return !(has_clock && (call->arguments[1] & TIMER_ABSTIME)) &&
           memory_read(task->target, call->arguments[has_clock ? 2 : 0], length, sizeof length) &&
           length[1] % ROUND_SLEEP == 0;
}

static enum blocking blocking_of(struct task *task)
{
    const struct proc_syscall *call = &task->state.call;

    if (call->number == CALL_NANOSLEEP || call->number == CALL_CLOCK_NANOSLEEP)
        return sleeps_for_set_time(task) ? BLOCKING_ASLEEP : BLOCKING_OTHERWISE;
    if (!may_await_lock(call))
        return BLOCKING_OTHERWISE;
    if (is_futex_call(call) && (call->arguments[4] == SYNC_IMPL_FUTEX_MARK || is_in_wrapper(task)))
        return BLOCKING_IN_KNOWN_WAIT;
    /* The agent has wrapped all of OpenMP's locks, so this is one of its barriers. */
    return is_in_openmp(task) ? BLOCKING_OTHERWISE : BLOCKING_IN_UNSEEN_WAIT;
}

static void note_unwind(struct watched_process *process, struct task *task)
{
    const struct native_stack *stack = &task->stack;

    process->unwinds++;
    process->has_unknown_code |=
        stack->depth && !module_at(task->target, stack->frames[stack->depth - 1].pc);
}

static uint32_t node_of(const struct sampling_round *round, struct task *task)
{
    return round->stacks->nodes.count < MAX_SAMPLED_NODES ? add_task_stack(round->stacks, task)
                                                          : INCOMPLETE_ROOT;
}

/* How often the thread has been given a processor, or 0 if that is not known. */
static uint64_t turns_of(const struct task *task)
{
    char text[96];
    const char *field = text;
    uint64_t turns = 0;

    (void)proc_read_task_file(task->target->id, task->id, "schedstat", text, sizeof text);
    for (int number = 0; number < 3; number++)
        turns = proc_parse_number(&field, 10);
    return turns;
}

static void add_sample(const struct sampling_round *round, const struct task *task,
                       struct thread_sample sample)
{
    sample.thread = task->inner_id;
    sample.weight = round->tick.weight;
    if (round->samples)
        buffer_append(round->samples, &sample, sizeof sample);
}

/* The stack is kept only if the thread has stayed in its call while that was read. */
static void unwind_blocked(struct watched_process *process, const struct sampling_round *round,
                           struct task *task, struct watched_thread *thread)
{
    thread->blocking = BLOCKING_IN_KNOWN_WAIT;
    if (states_are_in_same_call(&thread->known_wait, &task->state))
        return;
    memory_forget(&process->inspection);
    task_unwind(task, (struct stack_copy){0});
    note_unwind(process, task);
    thread->blocking = blocking_of(task);
    if (thread->blocking == BLOCKING_IN_KNOWN_WAIT) {
        thread->known_wait = task->state;
        return;
    }
    thread->node = node_of(round, task);
    if (turns_of(task) != thread->turns)
        thread->blocking = BLOCKING_UNKNOWN;
}

/* Leaves the task's letter as R if it is running, and as Z if it has ended. */
static void sample_unless_running(struct watched_process *process, struct sampling_round *round,
                                  struct task *task)
{
    const uint32_t row =
        row_of(&process->threads, &(struct watched_thread_key){(uint64_t)task->id});
    struct watched_thread *thread = table_row(&process->threads, row);
    const uint64_t turns = turns_of(task);
    const int64_t time = now_ns();

    if (!turns || turns != thread->turns || thread->blocking == BLOCKING_UNKNOWN) {
        thread->turns = turns;
        thread->blocking = BLOCKING_UNKNOWN;
        task->state = live_call(task);
        if (task->state.letter == 'S')
            unwind_blocked(process, round, task, thread);
    }
    if (thread->blocking == BLOCKING_IN_UNSEEN_WAIT) {
        const uint32_t wait =
            row_of(&round->stacks->unseen_waits, &(struct unseen_wait_key){thread->node});

        profile_unseen_wait(round->stacks, wait)->time += round->tick.weight;
    }
    if (thread->blocking > BLOCKING_IN_KNOWN_WAIT)
        add_sample(round, task,
                   (struct thread_sample){time, .node = thread->node, .activity = ACTIVITY_BLOCKED,
                                          .sleeps = thread->blocking == BLOCKING_ASLEEP});
}

static void sample_running(struct watched_process *process, struct sampling_round *round,
                           struct running_sample *running, size_t count)
{
    const int64_t began = now_ns();

    sample_tasks(running, count, RUNNING_TIME);
    if (process->inspection.no_sample)
        round->stacks->flags |= PROFILE_NO_RUNNING_STACKS;
    for (const struct running_sample *one = running; one < running + count; one++) {
        struct thread_sample sample = {began, .activity = one->has_run ? ACTIVITY_RUNNING_UNSEEN
                                                                       : ACTIVITY_PREEMPTED};

        if (one->time) {
            note_unwind(process, one->task);
            sample = (struct thread_sample){one->time, .node = node_of(round, one->task),
                                            .activity = ACTIVITY_RUNNING,
                                            .spins = spins_at_barrier(one->task)};
        }
        /* Without a stack, it may have blocked since, and only have seemed to be preempted. */
        if (one->time || process->inspection.no_sample || live_call(one->task).letter == 'R')
            add_sample(round, one->task, sample);
    }
}

static void read_name(const struct task *task, struct table *names)
{
    char text[32];
    const struct thread_name_key key = {(uint64_t)task->inner_id};

    if (names->count >= MAX_SPANS ||
        !proc_read_task_file(task->target->id, task->id, "comm", text, sizeof text))
        return;

    const uint32_t row = row_of(names, &key);
    struct thread_name *name = table_row(names, row);
    (void)snprintf(name->text, sizeof name->text, "%.*s", (int)strlen(text) - 1, text);
}

/* A thread often gets its name just after it starts, so names are read again at growing intervals.
 */
static bool are_names_due(struct watched_process *process, bool has_new_threads, int64_t now)
{
    const int64_t age = now - process->inspected_at;
    const bool is_due =
        has_new_threads || now - process->named_at >= earlier(age / 2, NAME_LIFETIME);

    process->named_at = is_due ? now : process->named_at;
    return is_due;
}

/* The folder of a process's threads has a link for each, and two more. 0 if it has gone. */
static size_t count_threads(pid_t process)
{
    char path[PROC_PATH_SIZE];
    struct stat folder;

    (void)snprintf(path, sizeof path, "/proc/%d/task", process);
    return stat(path, &folder) == 0 && folder.st_nlink > 2 ? folder.st_nlink - 2 : 0;
}

static bool sample_threads(struct watched_process *process, struct sampling_round *round)
{
    struct target *target = process->target;
    struct running_sample running[TASKS_AT_ONCE];
    const size_t known = target->task_count;
    size_t count = 0, ended = 0;
    bool has_lost_reader = false;

    if (count_threads(process->id) != process->living && !live_add_new_tasks(target))
        return false;

    const bool reads_names =
        round->names && are_names_due(process, target->task_count != known, round->tick.time);
    /* It starts at a different thread each time, since not all that run can be sampled at once. */
    for (size_t i = 0; i < target->task_count; i++) {
        struct task *task = target->tasks[(i + (size_t)round->tick.time) % target->task_count];

        if (!task_has_ended(task))
            sample_unless_running(process, round, task);
        ended += task_has_ended(task);
        has_lost_reader |= task_has_ended(task) && task->id == target->reader;
        if (reads_names && !task_has_ended(task))
            read_name(task, round->names);
        round->tick.running += task->state.letter == 'R';
        if (task->state.letter == 'R')
            processors_note_thread(round->processors, task->id);
        if (task->state.letter == 'R' && round->samples && count < TASKS_AT_ONCE)
            running[count++].task = task;
    }
    sample_running(process, round, running, count);

    const bool is_alive = ended < target->task_count;
    process->living = target->task_count - ended;
    if (process->unwinds > MAX_UNWINDS || ended > MAX_ENDED_THREADS || has_lost_reader ||
        (process->has_unknown_code &&
         round->tick.time - process->inspected_at > LEAST_INSPECTION_TIME))
        watched_forget(process);
    return is_alive;
}

bool watched_sample(struct watched_process *process, struct sampling_round *round)
{
    char text[256];

    /* Most processes have one thread and never wait for a lock, and are not worth inspecting. */
    if (!process->target && (round->is_full || count_threads(process->id) <= 1)) {
        if (!proc_read_task_file(process->id, process->id, "syscall", text, sizeof text))
            return false;

        const struct proc_syscall call = proc_parse_syscall(text);
        round->tick.running += *text == 'r';
        if (round->is_full && (may_await_lock(&call) || count_threads(process->id) > 1))
            round->stacks->flags |= PROFILE_UNSAMPLED;
        if (round->is_full || !may_await_lock(&call))
            return true;
    }
    if (!process->target) {
        inspection_begin(&process->inspection, NULL, true);
        process->target = live_target(&process->inspection, process->id);
        process->threads = TABLE_OF(struct watched_thread);
        process->inspected_at = round->tick.time;
        processors_note_process(round->processors, process->id);
    }
    if (process->target->refusal)
        round->stacks->flags |= PROFILE_UNSAMPLED;
    return process->target->task_count && sample_threads(process, round);
}
