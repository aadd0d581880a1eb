#include "agent/explore/plan.h"

static uint32_t steps(void)
{
    return atomic_load_explicit(&stage.control->result.steps, memory_order_relaxed);
}

void plan_admit(struct explored_thread *actor)
{
    uint32_t end = stage.control->request.plan_count;

    for (actor->plan_cursor = 0; actor->plan_cursor < end;) {
        const uint32_t middle = (actor->plan_cursor + end) / 2;

        if (stage.control->plan[middle].thread < actor->number)
            actor->plan_cursor = middle + 1;
        else
            end = middle;
    }
}

void plan_go_off_course(void)
{
    if (!stage.control->result.off_course_at)
        stage.control->result.off_course_at = steps();
}

const struct deviation *plan_find(struct explored_thread *actor, enum operation operation)
{
    const struct deviation *next = &stage.control->plan[actor->plan_cursor];

    if (actor->plan_cursor >= stage.control->request.plan_count || next->thread != actor->number ||
        next->point != actor->points)
        return NULL;
    actor->plan_cursor++;
    if (next->step != steps() || next->operation != operation)
        plan_go_off_course();
    return (next->operation < OP_PICK_WAITER && operation < OP_PICK_WAITER) ||
                   next->operation == operation
               ? next
               : NULL;
}

/* The usual policy is fair. So a run that is still going at its limit has not been starved. */
bool plan_has_room(void)
{
    return stage.control->result.taken_count < MAX_DEVIATIONS &&
           steps() < stage.control->request.max_steps / 4;
}

void plan_record(const struct explored_thread *actor, enum operation operation, uint32_t choice)
{
    struct result *result = &stage.control->result;

    if (result->taken_count < MAX_DEVIATIONS)
        stage.control->taken[result->taken_count++] =
            (struct deviation){actor->number, actor->points, choice, steps(), operation};
}
