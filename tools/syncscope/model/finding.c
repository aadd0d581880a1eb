#include "model/finding.h"

#include <stdlib.h>

#include "base/text.h"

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

/* The first event is the switch. A second, if there is one, adds a detail to it. */
static struct schedule_switch switch_of(const struct finding_thread *thread)
{
    struct schedule_switch step = {
        .thread = &thread->ref,
        .action = thread->events[0].kind,
        .stack = thread->events[0].stack,
        .next = thread->events[0].other,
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
           strcmp(one->name, other->name) == 0;
}

bool same_event(const struct thread_event *one, const struct thread_event *other)
{
    return one->kind == other->kind && one->reads == other->reads &&
           (one->object == other->object || same_object(one->object, other->object)) &&
           (one->other == other->other || same_thread(one->other, other->other)) &&
           one->stack.is_truncated == other->stack.is_truncated &&
           same_stack(&one->stack, &other->stack);
}
