#include "agent/explore/trace.h"

#include <sys/prctl.h>

#include "agent/check/emit.h"
#include "agent/check/tasks.h"

enum {
    FEW_SWITCHES = 30, /* past that only the unusual ones are told */
    MAX_SWITCHES = 200,
};

static struct story {
    struct turn {
        enum event_kind event_kind,
            waking; /* the second is EVENT_KIND_COUNT unless the next wakes in some odd way */
        struct thread_identity who;
        uint32_t next;
        const struct stack *stack;
        bool unusual;
        const struct explored_thread *author; /* of a store that it did not see, or NULL */
        const struct stack *store;
    } turns[MAX_SWITCHES];
    size_t count;
    int32_t left_out;
    bool is_long, is_sent;
} story;

static enum event_kind verb_of(const struct explored_thread *self, bool yields)
{
    switch (self->next.operation) {
    case OP_END:
        return self->ended ? EVENT_ENDS : EVENT_IS_PREEMPTED_AT_END;
    case OP_BLOCK:
        return EVENT_BLOCKS;
    case OP_SPIN:
        return EVENT_SPINS;
    case OP_AFTER:
        return EVENT_IS_PREEMPTED_AFTER;
    case OP_PICK_WAITER:
        return EVENT_WAKES_A_LATER_WAITER;
    case OP_PICK_VALUE:
        return EVENT_READS_STALE;
    default:
        return yields ? EVENT_YIELDS : EVENT_IS_PREEMPTED;
    }
}

static void leave_out_the_usual(void)
{
    size_t kept = 0;

    for (size_t at = 0; at < story.count; at++) {
        if (story.turns[at].unusual)
            story.turns[kept++] = story.turns[at];
    }
    story.left_out += (int32_t)(story.count - kept);
    story.count = kept;
    story.is_long = true;
}

void story_note_switch(const struct explored_thread *self, const struct explored_thread *next,
                       bool yields, bool unusual)
{
    static const enum event_kind wakings[WAKING_COUNT] = {
        EVENT_KIND_COUNT, EVENT_TIMES_OUT, EVENT_WAKES_SPURIOUSLY, EVENT_IS_INTERRUPTED};
    struct guard guard;

    if (!stage.control->request.reports || !guard_enter(&guard))
        return;
    if (story.count == FEW_SWITCHES && !story.is_long)
        leave_out_the_usual();
    if ((story.is_long && !unusual) || story.count == MAX_SWITCHES) {
        story.left_out++;
    } else {
        struct turn *turn = &story.turns[story.count++];

        *turn = (struct turn){verb_of(self, yields),
                              self->next.operation >= OP_PICK_WAITER ? EVENT_KIND_COUNT
                                                                     : wakings[next->waking],
                              {.id = stage.control->thread_ids[self->number]},
                              next->number,
                              self->ended ? NULL : stack_capture(0),
                              .unusual = unusual};
        (void)prctl(PR_GET_NAME, turn->who.name);
    }
    guard_leave(&guard);
}

const struct stack *story_stack(void)
{
    const struct stack *stack = NULL;
    struct guard guard;

    if (stage.control->request.reports && guard_enter(&guard)) {
        stack = stack_capture(0);
        guard_leave(&guard);
    }
    return stack;
}

void story_note_unseen_store(const struct explored_thread *author, const struct stack *stack)
{
    if (story.count == 0 || story.count == MAX_SWITCHES)
        return;
    story.turns[story.count - 1].author = author;
    story.turns[story.count - 1].store = stack;
}

/* A thread has no id until it has run, and no name once it has gone. */
static struct thread_identity who_is(uint32_t number)
{
    struct thread_identity who = {.id = stage.control->thread_ids[number]};

    for (size_t at = 0; at < story.count; at++) {
        if (story.turns[at].who.id == who.id)
            who = story.turns[at].who;
    }
    task_read_name(&who);
    return who;
}

void story_send(void)
{
    struct finding_builder finding;

    if (!stage.control->request.reports || story.is_sent ||
        !finding_open(&finding, NOTE_SCHEDULE, CAUSE_USUAL, 0))
        return;
    story.is_sent = true;
    for (const struct turn *turn = story.turns; turn < story.turns + story.count; turn++) {
        finding_begin_thread(&finding, EVENT_THREAD, turn->who);
        finding_add_event(&finding, turn->event_kind, NULL, (struct lock_mode){0}, turn->stack,
                          who_is(turn->next));
        if (turn->author)
            finding_add_event(&finding, EVENT_STORES, NULL, (struct lock_mode){0}, turn->store,
                              who_is(turn->author->number));
        if (turn->waking != EVENT_KIND_COUNT)
            finding_begin_thread(&finding, turn->waking, who_is(turn->next));
    }
    stage.control->result.untold = story.left_out;
    finding_send(&finding);
}
