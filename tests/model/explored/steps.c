#include "steps.h"

#include <limits.h>
#include <sanitizer/tsan_interface.h>
#include <sched.h>

#include "../model.h"

enum {
    MOST_PLANNED = 2
};

struct planned_step {
    unsigned step;
    const char *function, *operation;
};

static _Thread_local struct own_steps {
    unsigned running; /* or 0 */
    unsigned planned;
    struct planned_step plan[MOST_PLANNED];
} own;

static unsigned steps_ended;

/* Only their addresses are used, in annotations. */
static char thread_0_waits, thread_0_resumes;

static MODEL_UNSEEN unsigned add_unseen(unsigned *sum, unsigned addend)
{
    return *sum += addend;
}

static MODEL_UNSEEN bool has_plan(const struct own_steps *steps)
{
    return steps->planned > 0;
}

static MODEL_UNSEEN bool is_same(const char *const *one, const char *const *other)
{
    size_t at = 0;

    while ((*one)[at] && (*one)[at] == (*other)[at])
        at++;
    return (*one)[at] == (*other)[at];
}

static void take_step(unsigned step)
{
    if (own.running == step)
        return;
    if (model_thread() == 0)
        __tsan_release(&thread_0_waits);
    (void)add_unseen(&steps_ended, own.running != 0);
    while (add_unseen(&steps_ended, 0) + 1 < step)
        sched_yield();
    own.running = step;
    if (model_thread() == 0)
        __tsan_acquire(&thread_0_resumes);
}

static void take_planned_steps(unsigned last)
{
    while (own.planned > 0 && own.plan[0].step <= last) {
        take_step(own.plan[0].step);
        own.planned--;
        for (unsigned index = 0; index < own.planned; index++)
            own.plan[index] = own.plan[index + 1];
    }
}

void model_step(unsigned step)
{
    take_planned_steps(step);
    take_step(step);
}

void model_step_before(unsigned step, const char *function, const char *operation)
{
    MODEL_ASSERT(own.planned < MOST_PLANNED);
    own.plan[own.planned++] = (struct planned_step){step, function, operation};
}

void model_interrupt_thread_0(void)
{
    __tsan_acquire(&thread_0_waits);
    __tsan_release(&thread_0_resumes);
}

void model_reach(const struct model_order *record)
{
    if (has_plan(&own) && is_same(&own.plan[0].function, &record->function) &&
        is_same(&own.plan[0].operation, &record->operation))
        take_planned_steps(own.plan[0].step);
}

void model_end_steps(void)
{
    take_planned_steps(UINT_MAX);
    take_step(0);
}
