#include "timers.h"

#include <stdlib.h>

static void place(struct timers *timers, struct timer *timer, size_t index)
{
    timers->heap[index] = timer;
    timer->index = index;
}

/* Puts the timer in the hole at `index`, or as far above or below it as its deadline needs. */
static void settle(struct timers *timers, struct timer *timer, size_t index)
{
    for (; index > 1 && timer->deadline < timers->heap[index / 2]->deadline; index /= 2)
        place(timers, timers->heap[index / 2], index);
    for (size_t child; (child = 2 * index) <= timers->count; index = child) {
        if (child < timers->count &&
            timers->heap[child + 1]->deadline < timers->heap[child]->deadline)
            child++;
        if (timers->heap[child]->deadline >= timer->deadline)
            break;
        place(timers, timers->heap[child], index);
    }
    place(timers, timer, index);
}

void timers_insert(struct timers *timers, struct timer *timer)
{
    if (++timers->count >= timers->capacity) {
        timers->capacity = 2 * timers->count;
        timers->heap = reallocarray(timers->heap, timers->capacity, sizeof(struct timer *));
        if (!timers->heap)
            abort();
    }
    settle(timers, timer, timers->count);
}

void timers_remove(struct timers *timers, struct timer *timer)
{
    if (!timer->index)
        return;

    struct timer *last = timers->heap[timers->count--];
    if (last != timer)
        settle(timers, last, timer->index);
    timer->index = 0;
}
