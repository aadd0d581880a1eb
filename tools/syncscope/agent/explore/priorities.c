#include "agent/explore/priorities.h"

#include "agent/explore/search_random.h"
#include "agent/explore/step_traits.h"

static int64_t times_lowered, times_raised;

void priority_draw(struct explored_thread *thread)
{
    thread->priority = random_below(UINT32_MAX);
}

void priority_lower(struct explored_thread *thread)
{
    thread->priority = -++times_lowered;
}

void priority_raise(struct explored_thread *thread)
{
    thread->priority = UINT32_MAX + ++times_raised;
}

void priorities_shuffle(void)
{
    for (uint32_t i = 0; i < thread_table.count; i++)
        priority_draw(thread_table.alive[i]);
}

void priorities_draw_conflicting(struct step step)
{
    for (uint32_t i = 0; step.address && i < thread_table.count; i++) {
        if (steps_conflict(thread_table.alive[i]->next, step))
            priority_draw(thread_table.alive[i]);
    }
}
