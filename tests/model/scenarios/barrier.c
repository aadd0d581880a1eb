/* The barrier. Its fields are not atomic, so the scenarios count what it lets through. */
#include <string.h>

#include "scenarios.h"

static sync_barrier_t barrier;
static const sync_barrier_t poison = {UINT32_MAX, UINT32_MAX};
static unsigned arrivals, departures, last_arrivers;

static void make_barrier(uint32_t count)
{
    nothing_held();
    sync_barrier_init(&barrier, count);
    arrivals = departures = last_arrivers = 0;
}

static void for_two(void)
{
    make_barrier(2);
}

static void for_three(void)
{
    make_barrier(3);
}

/* No more threads have left than the complete rounds have let through. */
static void cross(unsigned count)
{
    arrivals++;
    const bool is_last = sync_barrier_wait(&barrier);

    MODEL_ASSERT(++departures <= arrivals - arrivals % count);
    last_arrivers += is_last;
    MODEL_ASSERT(last_arrivers <= arrivals / count);
    MODEL_ASSERT(departures < arrivals || last_arrivers == arrivals / count);
}

/* Each of two threads writes its own variable in one phase, and reads the other's in the next. */
static void exchange_twice(void)
{
    for (int phase = 0; phase < 2; phase++) {
        TOUCH(model_thread());
        cross(2);
        PEEK(!model_thread());
        cross(2);
    }
}

static void cross_twice(void)
{
    cross(3);
    cross(3);
}

static void cross_and_free(void)
{
    cross(3);
    if (departures == 1)
        barrier = poison;
    MODEL_ASSERT(memcmp(&barrier, &poison, sizeof poison) == 0);
}

/* Three threads at a barrier for two. One of the first round makes up the second. */
static void cross_in_pairs(void)
{
    cross(2);
    if (departures > 1)
        return;
    (void)SYNC_IMPL_LOAD(x, RELAXED); /* lets the others run first */
    cross(2);
}

/* clang-format off */
const struct scenario barrier_scenarios[] = {
    {"barrier-pair", 3, 0, for_two, {exchange_twice, exchange_twice}},
    {"barrier-reused", 2, 0, for_three, {cross_twice, cross_twice, cross_twice}},
    {"barrier-freed", 3, 0, for_three, {cross_and_free, cross_and_free, cross_and_free}},
    {"barrier-crowded", 3, 0, for_two, {cross_in_pairs, cross_in_pairs, cross_in_pairs}},
    {0},
};
/* clang-format on */
