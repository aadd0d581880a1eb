/* A binary heap of deadlines. The caller does any locking. */
#ifndef EXAMPLES_FIBERS_TIMERS_H
#define EXAMPLES_FIBERS_TIMERS_H

#include <stddef.h>
#include <stdint.h>

struct timer {
    int64_t deadline;
    size_t index; /* in the heap, from 1; or 0 if it is not there */
};

/* All zero is empty. */
struct timers {
    struct timer **heap;
    size_t count, capacity;
};

void timers_insert(struct timers *timers, struct timer *timer);

/* It does nothing if the timer is not there. */
void timers_remove(struct timers *timers, struct timer *timer);

static inline struct timer *timers_first(const struct timers *timers)
{
    return timers->count ? timers->heap[1] : NULL;
}

#endif
