#include "explore/story.h"

#include <sys/prctl.h>

#include "check/dossier.h"
#include "check/tasks.h"

enum {
    FEW_SWITCHES = 30, /* past that only the unusual ones are told */
    MAX_SWITCHES = 200,
};

static struct story {
    struct turn {
        enum verb verb, waking; /* the second is VERB_COUNT unless the next wakes in some odd way */
        struct who who;
        uint32_t next;
        const struct stack *stack;
        bool unusual;
        const struct actor *author; /* of a store that it did not see, or NULL */
        const struct stack *store;
    } turns[MAX_SWITCHES];
    size_t count;
    int32_t left_out;
    bool is_long, is_sent;
} story;

static enum verb verb_of(const struct actor *self, bool yields)
{
    switch (self->next.operation) {
    case OP_END:
        return self->ended ? VERB_ENDS : VERB_IS_PREEMPTED_AT_END;
    case OP_BLOCK:
        return VERB_BLOCKS;
    case OP_SPIN:
        return VERB_SPINS;
    case OP_AFTER:
        return VERB_IS_PREEMPTED_AFTER;
    case OP_PICK_WAITER:
        return VERB_WAKES_A_LATER_WAITER;
    case OP_PICK_VALUE:
        return VERB_READS_STALE;
    default:
        return yields ? VERB_YIELDS : VERB_IS_PREEMPTED;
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

void story_note_switch(const struct actor *self, const struct actor *next, bool yields,
                       bool unusual)
{
    static const enum verb wakings[WAKING_COUNT] = {VERB_COUNT, VERB_TIMES_OUT,
                                                    VERB_WAKES_SPURIOUSLY, VERB_IS_INTERRUPTED};
    struct guard guard;

    if (!stage.board->request.reports || !guard_enter(&guard))
        return;
    if (story.count == FEW_SWITCHES && !story.is_long)
        leave_out_the_usual();
    if ((story.is_long && !unusual) || story.count == MAX_SWITCHES) {
        story.left_out++;
    } else {
        struct turn *turn = &story.turns[story.count++];

        *turn = (struct turn){verb_of(self, yields),
                              self->next.operation >= OP_PICK_WAITER ? VERB_COUNT
                                                                     : wakings[next->waking],
                              {.id = stage.board->thread_ids[self->number]},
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

    if (stage.board->request.reports && guard_enter(&guard)) {
        stack = stack_capture(0);
        guard_leave(&guard);
    }
    return stack;
}

void story_note_unseen_store(const struct actor *author, const struct stack *stack)
{
    if (story.count == 0 || story.count == MAX_SWITCHES)
        return;
    story.turns[story.count - 1].author = author;
    story.turns[story.count - 1].store = stack;
}

/* A thread has no id until it has run, and no name once it has gone. */
static struct who who_is(uint32_t number)
{
    struct who who = {.id = stage.board->thread_ids[number]};

    for (size_t at = 0; at < story.count; at++) {
        if (story.turns[at].who.id == who.id)
            who = story.turns[at].who;
    }
    task_read_name(&who);
    return who;
}

void story_send(void)
{
    struct dossier dossier;

    if (!stage.board->request.reports || story.is_sent ||
        !dossier_open(&dossier, NOTE_SCHEDULE, CAUSE_USUAL, 0))
        return;
    story.is_sent = true;
    for (const struct turn *turn = story.turns; turn < story.turns + story.count; turn++) {
        dossier_who(&dossier, VERB_THREAD, turn->who);
        dossier_deed(&dossier, turn->verb, NULL, (struct grip){0}, turn->stack, who_is(turn->next));
        if (turn->author)
            dossier_deed(&dossier, VERB_STORES, NULL, (struct grip){0}, turn->store,
                         who_is(turn->author->number));
        if (turn->waking != VERB_COUNT)
            dossier_who(&dossier, turn->waking, who_is(turn->next));
    }
    stage.board->result.untold = story.left_out;
    dossier_send(&dossier);
}
