/*
 * Vector clocks. Each thread numbers its own events from 1, and such a number is an *epoch*. A
 * clock says, for each thread, up to which epoch that thread's events come before some point of the
 * run.
 */
#ifndef SYNCSCOPE_AGENT_EXPLORE_VECTOR_CLOCK_H
#define SYNCSCOPE_AGENT_EXPLORE_VECTOR_CLOCK_H

#include <stdbool.h>
#include <stdint.h>

struct epochs {
    uint32_t ordered; /* these events happen before that point, and so cannot race with it */
    /*
     * The stores that these events wrote or read are visible at that point. It is never less than
     * `ordered`. It may be more, because seq_cst fences limit what a load may read without making
     * anything happen before it.
     */
    uint32_t visible;
};

/* All zero is a clock that nothing comes before. */
struct vector_clock {
    struct epochs *threads; /* by thread number */
    uint32_t capacity;
    uint32_t seq_cst; /* so many of the run's seq_cst accesses are visible */
};

static inline struct epochs clock_at(const struct vector_clock *clock, uint32_t thread)
{
    return thread < clock->capacity ? clock->threads[thread] : (struct epochs){0};
}

/* Begins a new event of the thread that owns the clock, and returns its epoch. */
uint32_t clock_tick(struct vector_clock *clock, uint32_t thread);

/* Raises each number in `clock` to that in `other`. The second leaves `ordered` as it is. */
void clock_join(struct vector_clock *clock, const struct vector_clock *other);
void clock_join_visible(struct vector_clock *clock, const struct vector_clock *other);

/* Frees its memory, and leaves it all zero. */
void clock_clear(struct vector_clock *clock);

#endif
