#include "model/finding.h"

#include <stdlib.h>

#include "base/text.h"
#include "model/frame_origin.h"

struct finding *finding_new(enum finding_kind kind, enum cause cause)
{
    struct finding *finding = allocate_array(1, sizeof *finding);

    *finding = (struct finding){.kind = kind, .cause = cause, .count = 1, .process.program = ""};
    return finding;
}

struct finding *finding_of_failure(const char *program, bool hangs, int wait_status)
{
    struct finding *finding = finding_new(hangs ? FINDING_STUCK_WAIT : NOTE_CRASH, CAUSE_USUAL);

    finding->blocks = hangs;
    finding->process.program = region_format(&finding->memory, "%s", base_name(program));
    finding->is_unexplained = true;
    finding->wait_status = wait_status;
    return finding;
}

void finding_free(struct finding *finding)
{
    if (finding)
        region_free(&finding->memory);
    free(finding);
}

/* The first event is the switch. Any others add details to it. */
static struct schedule_switch switch_of(const struct finding_thread *thread)
{
    struct schedule_switch step = {
        .thread = &thread->ref,
        .action = thread->events[0].kind,
        .stack = thread->events[0].stack,
        .next = thread->events[0].other,
        .lacks_release = thread_last_event(thread, EVENT_LACKS_RELEASE),
        .lacks_acquire = thread_last_event(thread, EVENT_LACKS_ACQUIRE),
    };

    if (thread->event_count > 1 && thread->events[1].kind == EVENT_STORES)
        step.unseen_store = &thread->events[1];
    else if (thread->event_count > 1)
        step.wakeup = &thread->events[1];
    return step;
}

void finding_set_schedule(struct finding *finding, struct finding *trace, int32_t unlisted)
{
    const size_t most = trace ? trace->thread_count : 0;
    struct schedule_switch *switches = region_allocate(&finding->memory, most, sizeof *switches);
    struct finding_schedule schedule = {.switches = switches, .unlisted = unlisted};

    for (size_t i = 0; i < most; i++) {
        if (trace->threads[i].event_count > 0)
            switches[schedule.count++] = switch_of(&trace->threads[i]);
    }
    finding->schedule = region_copy(&finding->memory, &schedule, sizeof schedule);
    if (trace)
        region_move(&finding->memory, &trace->memory);
    finding_free(trace);
}

const struct thread_event *next_thread_event(struct event_iterator *iterator)
{
    for (; iterator->thread < iterator->finding->thread_count; iterator->thread++) {
        const struct finding_thread *thread = &iterator->finding->threads[iterator->thread];

        if (iterator->event < thread->event_count)
            return &thread->events[iterator->event++];
        iterator->event = 0;
    }
    return NULL;
}

const struct thread_event *thread_last_event(const struct finding_thread *thread,
                                             enum event_kind kind)
{
    for (size_t i = thread ? thread->event_count : 0; i-- > 0;) {
        if (thread->events[i].kind == kind)
            return &thread->events[i];
    }
    return NULL;
}

bool frame_is_in_library(const struct finding_frame *frame)
{
    return is_language_runtime(frame->function, frame->file) || is_lock_library(frame->module) ||
           starts_with(frame->function, "absl::");
}

static bool is_in_pythons_library(const struct finding_frame *frame)
{
    return frame->is_logical &&
           (starts_with(frame->file, "<frozen ") ||
            (strstr(frame->file, "/lib/python3") && !strstr(frame->file, "-packages/")));
}

static bool is_programs_code(const struct finding_frame *frame)
{
    return !strstr(frame->function, "0x") && !frame_is_in_library(frame) &&
           !is_libc(frame->module) && !starts_with(base_name(frame->module), "libsync-pthread.") &&
           strcmp(frame->function, SIGNAL_FRAME_NAME) != 0;
}

/* Native code that has called into Python's library is only glue. */
const struct finding_frame *stack_program_frame(const struct finding_stack *stack)
{
    bool is_in_python = false;

    for (size_t i = 0; i < stack->depth; i++) {
        const struct finding_frame *frame = &stack->frames[i];

        is_in_python |= is_in_pythons_library(frame);
        if (frame->is_logical ? !is_in_pythons_library(frame)
                              : !is_in_python && is_programs_code(frame))
            return frame;
    }
    return NULL;
}

void object_learn_from_stack(struct finding_object *object, const struct finding_stack *stack)
{
    const struct finding_frame *caller = stack_program_frame(stack);
    const struct finding_frame *end = caller ? caller : stack->frames + stack->depth;
    const char *user = caller ? caller->function : NULL;

    /* In Python the library's own call, such as Queue.get, says most about the object. */
    for (const struct finding_frame *frame = stack->frames; frame < end; frame++) {
        if ((object->kind == KIND_FUTEX || object->kind == KIND_CONDVAR) &&
            (strstr(frame->function, "__atomic_futex_unsigned") ||
             strstr(frame->function, "__assoc_sub_state")))
            object->kind = KIND_FUTURE;
        if (is_in_pythons_library(frame) && strcmp(frame->function, "Thread.run") != 0)
            user = frame->function;
    }
    object->used_in = *object->name ? NULL : user;
}

bool same_frame(const struct finding_frame *one, const struct finding_frame *other)
{
    return one->line == other->line && one->is_logical == other->is_logical &&
           strcmp(one->function, other->function) == 0 && strcmp(one->file, other->file) == 0 &&
           strcmp(one->module, other->module) == 0;
}

bool same_stack(const struct finding_stack *one, const struct finding_stack *other)
{
    if (one->depth != other->depth)
        return false;
    for (size_t i = 0; one->frames != other->frames && i < one->depth; i++) {
        if (!same_frame(&one->frames[i], &other->frames[i]))
            return false;
    }
    return true;
}

bool same_object(const struct finding_object *one, const struct finding_object *other)
{
    return one && other && one->kind == other->kind && one->bit == other->bit &&
           strcmp(one->name, other->name) == 0 && strcmp(one->address, other->address) == 0;
}

static bool same_thread(const struct thread_ref *one, const struct thread_ref *other)
{
    return one && other && one->id == other->id && one->is_main == other->is_main &&
           one->process == other->process && strcmp(one->name, other->name) == 0;
}

bool same_event(const struct thread_event *one, const struct thread_event *other)
{
    return one->kind == other->kind && one->reads == other->reads &&
           (one->object == other->object || same_object(one->object, other->object)) &&
           (one->other == other->other || same_thread(one->other, other->other)) &&
           one->stack.is_truncated == other->stack.is_truncated &&
           same_stack(&one->stack, &other->stack);
}
