/*
 * Decides when to take a tick, so that sampling costs a small share of one processor. Times are in
 * nanoseconds.
 *
 * What holders do matters only while a thread waits for a lock, which may be for 1% of a run. So
 * the sampling is stratified. A cheap *poll* tells whether any thread waits, and its time goes to
 * that stratum or to the quiet one. Each stratum takes a tick whenever enough of its own time has
 * passed.
 *
 * Neither period follows from the last few results. If it did, ticks would favour the start of each
 * hold, when the sampler has just been resting.
 */
#ifndef SYNCSCOPE_HOST_PROFILE_SAMPLING_PLAN_H
#define SYNCSCOPE_HOST_PROFILE_SAMPLING_PLAN_H

#include <stdbool.h>
#include <stdint.h>

struct sampling_plan {
    int64_t started, last_poll, next_poll, last_waiter;
    struct stratum {
        int64_t recent;         /* its time in the last second or two */
        int64_t unsampled, due; /* its time since its last tick, and how much the next one needs */
        int64_t cost;           /* of a tick, as a moving average */
    } strata[2];                /* the quiet one first */
};

/* The first poll is at `from`. */
struct sampling_plan sampling_plan_start(int64_t from);

/* Returns the time that a tick taken now would stand for, or 0 if none is due. */
int64_t sampling_plan_poll(struct sampling_plan *plan, int64_t now, bool is_waiting, bool is_busy);

/* Call it after that tick. If `is_busy`, its cost came out of the program's own time. */
void sampling_plan_charge(struct sampling_plan *plan, bool is_waiting, int64_t cost, bool is_busy);

#endif
