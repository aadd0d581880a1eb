/*
 * Every thread runs one task, which parks on its parking's own word. That word is on the task's
 * stack, so an unpark that came after the task had gone on would be an access to a dead stack.
 */
#include "scenarios.h"

static uint32_t *word_of(sync_parking_t *parking)
{
    return (uint32_t *)&parking->state;
}

static void *current_task(void *unused)
{
    (void)unused;
    return (void *)(SYNC_IMPL_THREAD_ID() + 64);
}

static bool park(sync_parking_t *parking, sync_deadline_t deadline)
{
    sync_platform_sleep(word_of(parking), 0, deadline.nanoseconds, true);
    /* Pairs with the release in unpark(). */
    if (!SYNC_IMPL_LOAD(word_of(parking), ACQUIRE))
        return false;
    /* Relacy will not see the next one initialized. */
    SYNC_IMPL_STORE(word_of(parking), 0, RELAXED);
    return true;
}

static void unpark(sync_parking_t *parking)
{
    uint32_t *word = word_of(parking);

    MODEL_ASSERT(parking->task != current_task(NULL));
    MODEL_ASSERT(SYNC_IMPL_EXCHANGE(word, 1, RELEASE) == 0);
    (void)sync_platform_wake(word);
}

static void add_parker(void)
{
    static const sync_parker_t parker = {current_task, park, unpark, NULL};

    MODEL_ASSERT(sync_parker_add(&parker));
}

static void held_among_tasks(void)
{
    add_parker();
    held();
}

static void none_ready_among_tasks(void)
{
    add_parker();
    none_ready();
}

static void nothing_held_among_tasks(void)
{
    add_parker();
    nothing_held();
}

/* clang-format off */
const struct scenario task_scenarios[] = {
    {"task-lock", 2, ROOMY | QUIET, held_among_tasks, {unlock, pass, pass}},
    {"task-timed", 4, ROOMY | QUIET, held_among_tasks, {unlock, pass_timed}},
    {"task-offer", 3, ROOMY | QUIET, held_among_tasks, {unlock_fair, pass_timed}},
    {"task-condvar", 3, ROOMY | QUIET, none_ready_among_tasks, {signal_ready, await_ready}},
    {"task-rwlock", 3, ROOMY | QUIET, nothing_held_among_tasks, {pass_read, pass_write}},
    {0},
};
/* clang-format on */
