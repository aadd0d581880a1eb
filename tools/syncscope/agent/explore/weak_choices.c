#include "agent/explore/weak_choices.h"

#include "agent/explore/search_random.h"

static uint32_t stale_in_eight; /* the chance that a load reads a stale value if it can */
static bool fails_spuriously;

void weak_choices_start(bool is_always_stale)
{
    static const uint32_t chances[] = {0, 1, 2, 4, 4, 6, 7, 8};

    stale_in_eight = is_always_stale ? 8 : chances[random_below(8)];
    fails_spuriously = one_in(4);
}

uint32_t weak_choose_value(uint32_t count)
{
    if (random_below(8) >= stale_in_eight)
        return 0;
    /* Most bugs need a load to miss every store that it may, or just the last. */
    return one_in(2) ? count - 1 : 1 + random_below(count - 1);
}

uint32_t weak_choose_place(uint32_t count)
{
    return stale_in_eight && one_in(4) ? 1 + random_below(count - 1) : 0;
}

bool weak_choose_failure(void)
{
    return fails_spuriously && one_in(4);
}
