#include "host/signature.h"

#include <string.h>

static uint64_t hash_text(const char *text)
{
    return hash_bytes(text, strlen(text));
}

static uint64_t hash_frames(const struct finding_frame *frames, size_t count)
{
    uint64_t hash = 1; /* not 0, so that an event without a stack still changes a sum of these */

    for (size_t i = 0; i < count; i++) {
        const uint64_t parts[] = {hash,
                                  hash_text(frames[i].function),
                                  hash_text(frames[i].file),
                                  hash_text(frames[i].module),
                                  frames[i].line,
                                  frames[i].is_logical};

        hash = hash_bytes(parts, sizeof parts);
    }
    return hash;
}

static bool has_caller(const struct finding_stack *stack, const struct finding_frame *frame)
{
    for (size_t i = 1; i < stack->depth; i++) {
        if (same_frame(frame, &stack->frames[i]))
            return true;
    }
    return false;
}

/*
 * Hashes the inner frames of `stack`, up to the first caller that `other` has too. The innermost
 * two always count, since the first may be a lock wrapper that both stacks call.
 */
static uint64_t hash_unshared_frames(const struct finding_stack *stack,
                                     const struct finding_stack *other)
{
    size_t count = 0;

    while (count < stack->depth && (count < 2 || !has_caller(other, &stack->frames[count])))
        count++;
    return hash_frames(stack->frames, count);
}

/* Leaves out the "+OFFSET", so all the locks in one global array or struct hash alike. */
static uint64_t hash_variable(const struct finding_object *object)
{
    const char *name = object ? object->name : "";

    return hash_bytes(name, strcspn(name, "+"));
}

/* Depends on the lines that take the two locks, and not on who called the code that takes both. */
static uint64_t hash_edge(const struct finding_thread *edge)
{
    static const struct thread_event missing;
    const struct thread_event *holds = edge->event_count > 0 ? &edge->events[0] : &missing;
    const struct thread_event *takes = edge->event_count > 1 ? &edge->events[1] : &missing;
    const uint64_t parts[] = {hash_unshared_frames(&holds->stack, &takes->stack),
                              hash_unshared_frames(&takes->stack, &holds->stack),
                              hash_variable(holds->object), hash_variable(takes->object)};

    return hash_bytes(parts, sizeof parts);
}

/* Equal edges count once, so cycles of any length that the same lines make are one bug. */
static uint64_t hash_cycle(const struct finding *finding)
{
    struct seen_edge {
        uint64_t key;
    };
    struct table seen = TABLE_OF(struct seen_edge);
    uint64_t sum = 0;

    for (size_t i = 0; i < finding->thread_count; i++) {
        const uint64_t edge = hash_edge(&finding->threads[i]);
        const uint32_t new_row = seen.count;

        if (row_of(&seen, &edge) == new_row)
            sum += edge;
    }
    table_clear(&seen);
    return sum;
}

static uint64_t hash_stacks(const struct finding *finding)
{
    struct event_iterator events = {.finding = finding};
    uint64_t sum = 0;

    for (const struct thread_event *event; (event = next_thread_event(&events));)
        sum += hash_frames(event->stack.frames, event->stack.depth);
    return sum;
}

uint64_t signature_of(const struct finding *finding)
{
    const uint64_t parts[] = {
        finding->kind,
        finding->cause,
        (uint64_t)finding->signal,
        finding->kind == FINDING_LOCK_ORDER ? hash_cycle(finding) : hash_stacks(finding),
    };

    return hash_bytes(parts, sizeof parts);
}
