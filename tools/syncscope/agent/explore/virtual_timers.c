#include "agent/explore/virtual_timers.h"

#include "agent/explore/allocation.h"
#include "agent/real.h"

static struct timer *timers;

static struct timer **link_to(int descriptor)
{
    struct timer **link = &timers;

    while (*link && (*link)->descriptor != descriptor)
        link = &(*link)->next;
    return link;
}

void timers_add(int descriptor, clockid_t clock)
{
    struct timer *timer = allocate_or_stop(sizeof *timer);

    *timer = (struct timer){timers, descriptor, clock, NO_DEADLINE, 0};
    timers = timer;
}

struct timer *timers_find(int descriptor)
{
    return *link_to(descriptor);
}

bool timers_expire(void)
{
    bool any = false;

    for (struct timer *timer = timers; timer; timer = timer->next) {
        if (timer->expiry > virtual_now)
            continue;

        const int64_t count =
            1 + (timer->interval ? (virtual_now - timer->expiry) / timer->interval : 0);
        timer->expiry = timer->interval ? timer->expiry + count * timer->interval : NO_DEADLINE;
        (void)REAL(syscall)(SYS_write, timer->descriptor, &count, sizeof count);
        any = true;
    }
    return any;
}

int64_t timers_next_expiry(void)
{
    int64_t first = NO_DEADLINE;

    for (const struct timer *timer = timers; timer; timer = timer->next)
        first = timer->expiry < first ? timer->expiry : first;
    return first;
}

void timers_close(int descriptor)
{
    struct timer **link = link_to(descriptor);
    struct timer *timer = *link;

    if (timer)
        *link = timer->next;
    arena_free(timer, sizeof *timer);
}
