#include "agent/memo.h"

enum {
    MAX_STEPS = 1 << 16, /* up to 7 MiB a thread. Past it the thread starts again */
    LONGEST_BLIND_STEP = 4096,
};

struct step {
    struct step_key {
        uint64_t from; /* the previous step's number; for a first step, the inverse of its slot */
        uint64_t value;
    } key;
    const uintptr_t *slot; /* NULL in the last step */
    const struct stack *stack;
    uintptr_t likely_value; /* what the slot held last time, and the step that it led to */
    uint32_t likely_step;
};

static struct step_key first_key(const uintptr_t *slot, uintptr_t variant)
{
    return (struct step_key){~(uint64_t)(uintptr_t)slot, variant};
}

const struct stack *memo_recall(struct memo *memo, const uintptr_t *slot, uintptr_t variant,
                                struct trail *trail)
{
    const struct step_key first = first_key(slot, variant);
    unsigned depth = 0;

    if (memo->epoch != modules_epoch() || memo->steps.count > MAX_STEPS)
        memo_clear(memo);
    for (uint32_t at = table_find(&memo->steps, &first); at != NO_ROW;) {
        struct step *step = (struct step *)memo->steps.rows + at;

        if (!step->slot) {
            if (trail) {
                trail->epoch = memo->epoch;
                trail->depth = depth;
            }
            return step->stack;
        }
        if (trail && depth < SITE_DEPTH)
            trail->marks[depth++] = (struct mark){step->slot, *step->slot};
        if (*step->slot != step->likely_value) {
            step->likely_value = *step->slot;
            step->likely_step = table_find(&memo->steps, &(struct step_key){at, *step->slot});
        }
        at = step->likely_step;
    }
    if (trail)
        trail->marks[0].slot = NULL;
    return NULL;
}

void memo_remember(struct memo *memo, const struct raw_frame *frames, size_t depth,
                   uintptr_t variant, const struct stack *stack)
{
    for (size_t i = 0; i < depth; i++) {
        const uintptr_t step = i ? (uintptr_t)frames[i].slot - (uintptr_t)frames[i - 1].slot : 0;

        if (!frames[i].slot || (step > LONGEST_BLIND_STEP && !stack_is_own(frames[i].slot)))
            return;
    }
    if (!memo->steps.row_size)
        memo->steps = TABLE_OF(struct step);

    const struct step_key first = first_key(frames[0].slot, variant);
    uint32_t at = table_intern(&memo->steps, &first);
    for (size_t i = 0; i < depth && at != NO_ROW; i++) {
        const uint32_t next =
            table_intern(&memo->steps, &(struct step_key){at, frames[i].return_address});
        struct step *step = table_row(&memo->steps, at);

        *step = (struct step){step->key, frames[i].slot, NULL, frames[i].return_address, next};
        at = next;
    }
    if (at != NO_ROW) {
        struct step *last = table_row(&memo->steps, at);

        *last = (struct step){.key = last->key, .stack = stack};
    }
}

void memo_clear(struct memo *memo)
{
    table_clear(&memo->steps);
    memo->epoch = modules_epoch();
}
