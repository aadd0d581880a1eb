#include "agent/explore/unusual_wakes.h"

#include "agent/explore/search_random.h"
#include "agent/explore/wait_condition.h"

enum {
    MAX_EARLY_WAKES = 3, /* spurious wakes and EINTRs */
    MAX_EARLY_TIMEOUTS = 8,
    MAX_LATE_WAKES = 2,
};

static uint32_t wake_rarity;
static uint32_t wakes_left, timeouts_left, late_wakes_left;

void unusual_wakes_start(uint32_t length)
{
    wake_rarity = 1 + length / 4;
    wakes_left = one_in(4) ? MAX_EARLY_WAKES : 0;
    timeouts_left = one_in(2) ? 1 + random_below(MAX_EARLY_TIMEOUTS) : 0;
    late_wakes_left = one_in(2) ? MAX_LATE_WAKES : 0;
}

struct explored_thread *early_wake_find(enum wake_reason *reason)
{
    if (!wakes_left || !one_in(wake_rarity))
        return NULL;
    *reason = one_in(2) ? WAKES_SPURIOUSLY : WAKES_BY_SIGNAL;
    for (uint32_t i = 0, first = random_below(thread_table.count); i < thread_table.count; i++) {
        struct explored_thread *thread = thread_table.alive[(first + i) % thread_table.count];

        if (thread_can_wake(thread, *reason)) {
            wakes_left--;
            return thread;
        }
    }
    return NULL;
}

int64_t early_timeout_limit(void)
{
    return timeouts_left ? first_long_deadline() : INT64_MIN;
}

void early_timeout_note(void)
{
    timeouts_left--;
}

bool wake_is_late(const struct explored_thread *thread)
{
    const struct wait_condition *wait = thread->wait;

    if (!late_wakes_left || !wait || wait->is_long || !thread_can_wake(thread, WAKES_BY_TIMEOUT) ||
        wait->deadline >= first_long_deadline() || one_in(2))
        return false;
    late_wakes_left--;
    return true;
}

void unusual_wakes_count_planned(const struct explored_thread *thread, enum wake_reason reason)
{
    uint32_t *left = reason != WAKES_BY_TIMEOUT ? &wakes_left
                     : thread_can_run(thread)   ? &late_wakes_left
                                                : &timeouts_left;

    if (reason != WAKES_NORMALLY && *left > 0)
        --*left;
}
