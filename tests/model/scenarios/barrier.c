/* The barrier. Its fields are not atomic, so the scenarios count what it lets through. */
#include "scenarios.h"

static sync_barrier_t barrier;
static const sync_barrier_t poison = {UINT32_MAX, UINT32_MAX};
static unsigned arrivals, departures, last_arrivers;
static bool is_freed;

static void make_barrier(uint32_t count)
{
    nothing_held();
    sync_barrier_init(&barrier, count);
    arrivals = departures = last_arrivers = 0;
    is_freed = false;
}

static void for_two(void)
{
    make_barrier(2);
}

static void for_three(void)
{
    make_barrier(3);
}

/* Under `syncscope explore`, this keeps other threads from running between a function's accesses.
 */
#define ONE_STEP __attribute__((no_sanitize("thread"), noinline))

static ONE_STEP void note_arrival(void)
{
    arrivals++;
}

/* No more threads have left than the complete rounds have let through. */
static ONE_STEP bool note_departure(unsigned count, bool was_last)
{
    MODEL_ASSERT(++departures <= arrivals - arrivals % count);
    last_arrivers += was_last;
    MODEL_ASSERT(last_arrivers <= arrivals / count);
    MODEL_ASSERT(departures < arrivals || last_arrivers == arrivals / count);
    return departures == 1;
}

/* Returns whether the caller is the first that has ever left. */
static bool cross(unsigned count)
{
    note_arrival();
    return note_departure(count, sync_barrier_wait(&barrier));
}

/* Each of two threads writes its own variable in one phase, and reads the other's in the next. */
static void exchange_twice(void)
{
    for (int phase = 0; phase < 2; phase++) {
        TOUCH(model_thread());
        (void)cross(2);
        PEEK(!model_thread());
        (void)cross(2);
    }
}

static void cross_twice(void)
{
    (void)cross(3);
    (void)cross(3);
}

static ONE_STEP void free_or_check(bool is_first)
{
    is_freed |= is_first;
    if (is_first)
        barrier = poison;
    MODEL_ASSERT(!is_freed || (barrier.impl_count == poison.impl_count &&
                               barrier.impl_arrived == poison.impl_arrived));
}

static void cross_and_free(void)
{
    free_or_check(cross(3));
}

/* Three threads at a barrier for two. One of the first round makes up the second. */
static void cross_in_pairs(void)
{
    if (!cross(2))
        return;
    (void)SYNC_IMPL_LOAD(x, RELAXED); /* lets the others run first */
    (void)cross(2);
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
