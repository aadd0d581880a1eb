#include "agent/explore/plan.h"

/* The plan is sorted by thread, so a binary search finds this thread's first deviation. */
void plan_add_thread(struct explored_thread *thread)
{
    uint32_t end = control_block->request.plan_count;

    for (thread->plan_cursor = 0; thread->plan_cursor < end;) {
        const uint32_t middle = (thread->plan_cursor + end) / 2;

        if (control_block->plan[middle].thread < thread->number)
            thread->plan_cursor = middle + 1;
        else
            end = middle;
    }
}

void plan_note_divergence(void)
{
    if (!control_block->result.diverged_at)
        control_block->result.diverged_at = run_steps();
}

const struct deviation *plan_find(struct explored_thread *thread, enum operation operation)
{
    const struct deviation *next = &control_block->plan[thread->plan_cursor];

    if (thread->plan_cursor >= control_block->request.plan_count ||
        next->thread != thread->number || next->point != thread->points)
        return NULL;
    thread->plan_cursor++;
    if (next->step != run_steps() || next->operation != operation)
        plan_note_divergence();
    /* Shrinking shifts the operations, and any choice of thread still fits any scheduling point. */
    return (next->operation < OP_PICK_WAITER && operation < OP_PICK_WAITER) ||
                   next->operation == operation
               ? next
               : NULL;
}

/*
 * The last three quarters of the steps are left to the default policy, which is fair. So a run that
 * reaches its limit is really endless, and was not starved by the search.
 */
bool plan_may_deviate(void)
{
    return control_block->result.taken_count < MAX_DEVIATIONS &&
           run_steps() < control_block->request.max_steps / 4;
}

void plan_record(const struct explored_thread *thread, enum operation operation, uint32_t choice)
{
    struct result *result = &control_block->result;

    if (result->taken_count < MAX_DEVIATIONS)
        control_block->taken[result->taken_count++] =
            (struct deviation){thread->number, thread->points, choice, run_steps(), operation};
}
