#include "host/inspect/activity.h"

#include <limits.h>
#include <string.h>

#include "host/inspect/calls.h"
#include "host/inspect/checked.h"
#include "host/inspect/fibers.h"
#include "host/inspect/holders.h"
#include "host/inspect/memory.h"
#include "host/inspect/names.h"
#include "host/inspect/neighbours.h"
#include "host/inspect/python.h"
#include "host/inspect/unwind.h"

enum {
    MAX_LISTED_HOLDS = 16,
    MAX_LISTED_HOLDERS = 8,
};

static struct memory_region *memory_of(const struct target *target)
{
    return &target->inspection->report_memory;
}

/* A report that is about one process does not repeat its name for each thread. */
static bool spans_processes(const struct inspection *inspection)
{
    return inspection->target_count > 1;
}

static struct thread_ref ref_of_process(struct target *target)
{
    const char *program = names_copy(target->inspection, target->program);

    return (struct thread_ref){target->id, program,
                               .process = spans_processes(target->inspection) ? target->id : 0,
                               .program = program, .is_whole_process = true};
}

static struct thread_ref ref_of(struct task *task)
{
    struct target *target = task->target;
    const char *python_name = task->fiber ? NULL : python_thread_name(task);
    struct thread_ref ref = {
        task->id,
        task->fiber ? task->name
                    : names_copy(target->inspection, python_name ? python_name : task->name),
        .is_main = task->id == target->id};

    if (spans_processes(target->inspection)) {
        ref.process = target->id;
        ref.is_alone = target->task_count == 1 && !task->fiber;
        ref.program = names_copy(target->inspection, target->program);
    }
    return ref;
}

static struct finding_stack stack_of(struct task *task)
{
    if (task->fiber)
        return fiber_named_stack(task);

    const struct logical_stack logical = python_stack(task);

    return names_of_stack(task->target, task_stack(task), &logical);
}

static const struct finding_object *object_at(struct target *target, struct task_wait wait,
                                              const struct finding_stack *stack)
{
    struct finding_object object = {wait.kind, "", "", .bit = wait.bit};

    if (wait.kind != KIND_PIPE && wait.kind != KIND_FILE_LOCK && wait.kind != KIND_CHILD)
        names_of_object(target, wait.address, &object);
    if (wait.name)
        object.name = names_copy(target->inspection, wait.name);
    object_learn_from_stack(&object, stack);
    if (wait.kind == KIND_LIBC_LOCK && stack->depth && !stack->frames->line)
        object.used_in = stack->frames->function;
    return region_copy(memory_of(target), &object, sizeof object);
}

static struct thread_ref ref_of_holder(const struct holder *holder)
{
    return holder->task ? ref_of(holder->task) : ref_of_process(holder->target);
}

/* `next` is the task that the explanation goes on with, or NULL. Its entry comes first. */
static void name_holders(struct thread_event *event, const struct task *task,
                         const struct task *next)
{
    const struct holders *holders = task->wait.holders;
    const size_t count = holders->count < MAX_LISTED_HOLDERS ? holders->count : MAX_LISTED_HOLDERS;
    struct thread_ref *refs = region_allocate(memory_of(task->target), count + 1, sizeof *refs);
    size_t first = 0;

    event->is_inferred = holders->is_inferred;
    event->other = refs;
    if (holders->liveness != THREAD_IS_ALIVE || holders->predates_fork) {
        *refs = (struct thread_ref){holders->gone_id, .name = ""};
        return;
    }
    for (size_t i = 0; next && i < holders->count; i++) {
        if (holders->list[i].task ? holders->list[i].task == next
                                  : holders->list[i].target == next->target)
            first = i;
    }
    for (size_t i = 0; i < count; i++)
        refs[i] = ref_of_holder(&holders->list[(first + i) % holders->count]);
    event->more_others = count - 1;
    event->unlisted_others = holders->count - count;
    event->needs_all =
        !holders->is_inferred && holders->list[holders->count - 1].clause == holders->count - 1;
}

static enum event_kind activity_of(const struct task *task)
{
    const long call = task->state.call.number;

    if (task_is_stopped(task) && !task->wait.holders)
        return EVENT_IS_STOPPED;
    if (task->wait.destroys)
        return EVENT_WAITS_TO_DESTROY;
    if (task->wait.exists)
        return task->wait.kind == KIND_JOIN ? EVENT_JOINS : EVENT_WAITS;
    if (call == CALL_NANOSLEEP || call == CALL_CLOCK_NANOSLEEP)
        return EVENT_SLEEPS;
    return call != PROC_NO_SYSCALL || task->state.letter == 'D' ? EVENT_CALLS : EVENT_RUNS;
}

/* The file that a blocked call is about, or NULL. */
static const char *file_of_call(struct task *task)
{
    const struct proc_syscall *call = &task->state.call;
    char text[PATH_MAX] = "";

    if (call->number == CALL_OPEN || call->number == CALL_OPENAT)
        memory_string(task->target, call->arguments[call->number == CALL_OPENAT], text,
                      sizeof text);
    else if (call_takes_descriptor(call->number) && target_is_live(task->target))
        descriptor_link(task->id, (int)call->arguments[0], text, sizeof text);
    return *text ? names_copy(task->target->inspection, text) : NULL;
}

static const char *name_of_call(const struct task *task)
{
    const long call = task->state.call.number;

    if (call == PROC_NO_SYSCALL)
        return "a page fault";
    return call_name(call) ? call_name(call)
                           : region_format(memory_of(task->target), "system call %ld", call);
}

struct thread_event task_activity(struct task *task, const struct task *next)
{
    struct thread_event event = {activity_of(task), .stack = stack_of(task)};

    if (event.kind == EVENT_CALLS) {
        event.call = name_of_call(task);
        event.file = file_of_call(task);
    } else if (event.kind == EVENT_RUNS && event.stack.depth &&
               strcmp(event.stack.frames->function, "pthread_spin_lock") == 0) {
        event.call = event.stack.frames->function;
    } else if (event.kind == EVENT_RUNS || event.kind == EVENT_SLEEPS) {
        event.call = names_of_nearby_trylock(task->target, &task->stack);
    }
    if (!task->wait.exists || event.kind == EVENT_IS_STOPPED)
        return event;
    if (event.kind != EVENT_JOINS)
        event.object = object_at(task->target, task->wait, &event.stack);
    event.reads = task->wait.reads;
    event.has_deadline = task->wait.has_deadline;
    if (task->wait.holders)
        name_holders(&event, task, next);
    return event;
}

/* Lists the holds that the checker has recorded, and leaves room for one more event. */
static struct thread_event *list_holds(struct finding_thread *thread, struct target *target,
                                       pid_t inner_id)
{
    struct checked_hold holds[MAX_LISTED_HOLDS];
    const size_t count = checked_holds(target, inner_id, holds, MAX_LISTED_HOLDS);

    thread->event_count = count < MAX_LISTED_HOLDS ? count : MAX_LISTED_HOLDS;
    thread->unlisted_holds = (int32_t)(count - thread->event_count);

    struct thread_event *events =
        region_allocate(memory_of(target), thread->event_count + 1, sizeof *events);
    for (size_t i = 0; i < thread->event_count; i++) {
        const struct task_wait lock = {true, holds[i].kind, holds[i].address, .bit = holds[i].bit};

        events[i] = (struct thread_event){EVENT_HOLDS, .reads = holds[i].reads,
                                          .stack = checked_site(target, holds[i].site)};
        events[i].object = object_at(target, lock, &events[i].stack);
    }
    thread->events = events;
    return events;
}

struct finding_thread task_as_thread(struct task *task, const struct task *next)
{
    struct finding_thread thread = {.ref = ref_of(task)};
    struct thread_event *events = list_holds(&thread, task->target, checked_id_of(task));

    if (!task_is_unseen(task))
        events[thread.event_count++] = task_activity(task, next);
    return thread;
}

struct finding_thread gone_owner_as_thread(const struct task *waiter)
{
    const struct holders *holders = waiter->wait.holders;
    struct finding_thread thread = {{holders->gone_id, .name = ""},
                                    .state = holders->liveness == THREAD_HAS_EXITED
                                                 ? FINDING_THREAD_ENDED
                                                 : FINDING_THREAD_LOST_TO_FORK};

    (void)list_holds(&thread, waiter->target, holders->gone_id);
    return thread;
}

enum interest task_interest(const struct task *task)
{
    const struct task_wait *wait = &task->wait;

    if (task_has_ended(task))
        return INTEREST_NONE;
    if (wait->exists && (!kind_is_idle(wait->kind) || wait->destroys))
        return INTEREST_WAITS_FOR_LOCK;
    if (wait->exists)
        return wait->holders ? INTEREST_WAITS_FOR_ANOTHER : INTEREST_IDLE;
    if (task->state.letter == 'R')
        return INTEREST_RUNS;
    return call_is_idle(task->state.call.number) ? INTEREST_IDLE : INTEREST_BLOCKED;
}
