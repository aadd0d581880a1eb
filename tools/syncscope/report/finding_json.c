#include "report/finding_json.h"

#include <stdlib.h>
#include <string.h>

#include "model/frame_origin.h"
#include "report/finding_summary.h"
#include "report/json.h"

/* The JSON of a stack is made once and shared, since a thousand threads may have the same one. */
struct shared_stack {
    struct shared_stack_key {
        uint64_t frames; /* the address of the array */
    } key;
    json_t *json; /* the tree that is being built holds the reference */
};

static json_t *text_or_null(const char *text)
{
    return *text ? json_of_text(text) : json_null();
}

static json_t *true_or_absent(bool value)
{
    return value ? json_true() : NULL;
}

static json_t *json_of_frame(const struct finding_frame *frame)
{
    return pack_json(
        "{so so so so so* so*}", "function", text_or_null(frame->function), "file",
        text_or_null(frame->file), "line", frame->line ? json_integer(frame->line) : json_null(),
        "module", text_or_null(frame->module), "logical", true_or_absent(frame->is_logical),
        "signal_frame", true_or_absent(strcmp(frame->function, SIGNAL_FRAME_NAME) == 0));
}

static json_t *json_of_stack(struct table *stacks, const struct finding_stack *stack)
{
    const uint32_t row = row_of(stacks, &(struct shared_stack_key){(uintptr_t)stack->frames});
    struct shared_stack *shared = table_row(stacks, row);

    if (shared->json)
        return json_incref(shared->json);
    shared->json = json_array();
    for (size_t i = 0; i < stack->depth; i++)
        append_json(shared->json, json_of_frame(&stack->frames[i]));
    return shared->json;
}

/* This and the next give NULL for NULL. The "o*" of a format then leaves the field out. */
static json_t *json_of_object(const struct finding_object *object)
{
    if (!object)
        return NULL;
    return pack_json("{ss so so so* so*}", "kind", kind_name(object->kind), "name",
                     text_or_null(object->name), "address", text_or_null(object->address), "bit",
                     object->kind == KIND_SYNC_BITLOCK ? json_integer(object->bit) : NULL,
                     "used_in", object->used_in ? json_of_text(object->used_in) : NULL);
}

static json_t *json_of_thread_ref(const struct thread_ref *thread)
{
    if (!thread)
        return NULL;
    return pack_json("{si so sb so* so*}", "id", thread->id, "name", json_of_text(thread->name),
                     "main", thread->is_main, "process",
                     thread->process ? json_integer(thread->process) : NULL, "whole_process",
                     true_or_absent(thread->is_whole_process));
}

static json_t *json_of_more_others(const struct thread_event *event)
{
    json_t *others = event->more_others ? json_array() : NULL;

    for (size_t i = 1; i <= event->more_others; i++)
        append_json(others, json_of_thread_ref(&event->other[i]));
    return others;
}

static json_t *json_of_event(struct table *stacks, const struct thread_event *event)
{
    return pack_json(
        "{ss ss* so* so* so* so* so* so* so* so sb}", "action", event_kind_name(event->kind),
        "call", event->call, "file", event->file ? json_of_text(event->file) : NULL, "object",
        json_of_object(event->object), "reads", true_or_absent(event->reads), "timed",
        true_or_absent(event->has_deadline), "thread", json_of_thread_ref(event->other),
        "other_threads", json_of_more_others(event), "inferred", true_or_absent(event->is_inferred),
        "stack", json_of_stack(stacks, &event->stack), "stack_goes_on", event->stack.is_truncated);
}

static json_t *json_of_thread(struct table *stacks, const struct finding_thread *thread)
{
    static const char *const states[] = {
        [FINDING_THREAD_ALIVE] = "alive",
        [FINDING_THREAD_ENDED] = "ended",
        [FINDING_THREAD_LOST_TO_FORK] = "lost-to-fork",
    };
    json_t *json = json_of_thread_ref(&thread->ref);
    json_t *events = json_array();

    for (size_t i = 0; i < thread->event_count; i++)
        append_json(events, json_of_event(stacks, &thread->events[i]));
    merge_json(json,
               pack_json("{ss so* so so*}", "state", states[thread->state], "idle",
                         true_or_absent(thread->is_idle), "events", events, "unlisted_holds",
                         thread->unlisted_holds ? json_integer(thread->unlisted_holds) : NULL));
    return json;
}

static json_t *json_of_switch(struct table *stacks, const struct schedule_switch *step)
{
    return pack_json(
        "{so ss so so? ss? so* so* so*}", "thread", json_of_thread_ref(step->thread), "action",
        event_kind_name(step->action), "stack", json_of_stack(stacks, &step->stack), "next",
        json_of_thread_ref(step->next), "waking",
        step->wakeup ? event_kind_name(step->wakeup->kind) : NULL, "unseen_store",
        step->unseen_store ? json_of_event(stacks, step->unseen_store) : NULL, "lacks_release",
        step->lacks_release ? json_of_event(stacks, step->lacks_release) : NULL, "lacks_acquire",
        step->lacks_acquire ? json_of_event(stacks, step->lacks_acquire) : NULL);
}

static json_t *json_of_schedule(struct table *stacks, const struct finding_schedule *schedule)
{
    json_t *switches = json_array();

    for (size_t i = 0; i < schedule->count; i++)
        append_json(switches, json_of_switch(stacks, &schedule->switches[i]));
    return pack_json("{so si}", "switches", switches, "unlisted_switches", schedule->unlisted);
}

static json_t *json_of_process(const struct finding *finding)
{
    return pack_json(
        "{so* so sb}", "id", finding->is_unexplained ? NULL : json_integer(finding->process.id),
        "program", json_of_text(finding->process.program), "exiting", finding->process.is_exiting);
}

json_t *json_of_finding(const struct finding *finding)
{
    struct table stacks = TABLE_OF(struct shared_stack);
    char *summary = finding_summary(finding);
    json_t *threads = json_array();

    for (size_t i = 0; i < finding->thread_count; i++)
        append_json(threads, json_of_thread(&stacks, &finding->threads[i]));

    json_t *json =
        pack_json("{ss so sI sb so so}", "kind", finding_kind_name(finding->kind), "summary",
                  json_of_text(summary), "count", as_json_int(finding->count), "blocks_forever",
                  finding->blocks, "process", json_of_process(finding), "threads", threads);
    if (finding->schedule)
        merge_json(json, json_of_schedule(&stacks, finding->schedule));
    table_clear(&stacks);
    free(summary);
    return json;
}
