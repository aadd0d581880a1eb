/* Minimizes a failing schedule by removing ever narrower windows of its deviations. */
#include "host/shrink.h"

#include <string.h>

enum {
    /* In steps, and worth a few seconds. A time limit would give one seed different results. */
    BUDGET = 10000000,
    COST_OF_A_RUN = 2000, /* in steps, besides those that it takes */
    SLIDING_WIDTH = 4,    /* a window up to this wide is tried at every position */
};

struct shrinking {
    struct schedule *schedule;
    struct worker *worker;
    int64_t budget;
    bool has_spins;
};

/*
 * Runs the schedule without `count` deviations from `first`, and keeps the result if it fails
 * alike. The run skips any deviation that no longer applies, so the result may be shorter still.
 */
static bool try_without(struct shrinking *shrinking, uint32_t first, uint32_t count)
{
    struct schedule *schedule = shrinking->schedule;
    struct control_block *control = shrinking->worker->control;

    memcpy(control->plan, schedule->deviations, first * sizeof *control->plan);
    memcpy(control->plan + first, schedule->deviations + first + count,
           (schedule->count - first - count) * sizeof *control->plan);
    worker_set_plan(shrinking->worker, control->plan, schedule->count - count);
    worker_run(shrinking->worker, (struct request){.max_steps = schedule->max_steps,
                                                   .has_spins = shrinking->has_spins});
    shrinking->has_spins |= control->result.has_spins;
    shrinking->budget -= COST_OF_A_RUN + (int64_t)control->result.steps;
    if (!schedule_ends_alike(schedule, &control->result))
        return false;
    schedule_take(schedule, control);
    return true;
}

/*
 * Tries to remove each window of `width` deviations, and returns whether any went. Narrow windows
 * overlap, because a few deviations that can only be removed together may be at any position.
 */
static bool sweep(struct shrinking *shrinking, uint32_t width)
{
    const uint32_t before = shrinking->schedule->count;

    for (uint32_t first = 0; first < shrinking->schedule->count && shrinking->budget > 0;) {
        const uint32_t left = shrinking->schedule->count - first;

        if (!try_without(shrinking, first, width < left ? width : left))
            first += width <= SLIDING_WIDTH ? 1 : width;
    }
    return shrinking->schedule->count < before;
}

bool shrink(struct schedule *schedule, struct worker *worker)
{
    struct shrinking shrinking = {schedule, worker, BUDGET, false};

    if (!try_without(&shrinking, 0, 0))
        return false;
    for (bool shrank = true; shrank;) {
        shrank = false;
        for (uint32_t width = schedule->count; width > 0;
             width = width > SLIDING_WIDTH ? (width + 1) / 2 : width - 1)
            shrank |= sweep(&shrinking, width);
    }
    return true;
}
