/*
 * Usage: fibers NAME
 * Programs of fibers for check-fibers. They are built with -DSYNC_CHECKED.
 */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <sync/all.h>

#include "scheduler.h"

enum {
    STACK_SIZE = 256 << 10,
    MANY = 50,
};

static sync_mutex_t locks[5];
static sync_rwlock_t table;
static sync_semaphore_t never_released;
static sync_latch_t both_hold = SYNC_LATCH_INIT(2);

static void take_own_then_other(void *argument)
{
    const size_t own = (uintptr_t)argument;

    sync_mutex_lock(&locks[own]);
    sync_latch_count_down(&both_hold, 1);
    sync_latch_wait(&both_hold);
    sync_mutex_lock(&locks[1 - own]);
    abort();
}

/* On one thread, these holds overlap in every order. No fiber has two of them. */
static void hold_across_yields(void *argument)
{
    for (size_t round = 0; round < 20; round++) {
        sync_mutex_t *lock = &locks[((uintptr_t)argument * 7 + round) % 5];

        sync_rwlock_read_lock(&table);
        fiber_yield();
        sync_rwlock_read_unlock(&table);
        sync_mutex_lock(lock);
        fiber_yield();
        sync_mutex_unlock(lock);
    }
}

static void take_both(void *argument)
{
    const size_t first = (uintptr_t)argument;

    sync_mutex_lock(&locks[first]);
    sync_mutex_lock(&locks[1 - first]);
    sync_mutex_unlock(&locks[1 - first]);
    sync_mutex_unlock(&locks[first]);
}

static void wait_for_ever(void *unused)
{
    (void)unused;
    sync_semaphore_acquire(&never_released);
    abort();
}

/* Whichever fiber gets the lock ends with it held. */
static void lock_and_end(void *unused)
{
    (void)unused;
    sync_mutex_lock(&locks[0]);
}

/* The first fiber holds the lock until all the others wait on its thread, and for 100 ms more. */
static void wait_for_slow_holder(void *argument)
{
    static _Atomic unsigned arrived;

    arrived++;
    sync_mutex_lock(&locks[0]);
    while (arrived < MANY)
        fiber_yield();
    if (!argument)
        (void)!sync_semaphore_acquire_until(&never_released, sync_deadline_after(100000000));
    sync_mutex_unlock(&locks[0]);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*function)(void *);
        unsigned threads, fibers;
    } programs[] = {
        {"cycle", take_own_then_other, 1, 2},
        {"shares", hold_across_yields, 1, MANY},
        {"migrates", hold_across_yields, 3, MANY},
        {"inverts", take_both, 1, 2},
        {"stuck", wait_for_ever, 2, 1},
        {"abandons", lock_and_end, 1, 2},
        {"contends", wait_for_slow_holder, 1, MANY},
    };

    for (size_t i = 0; argc == 2 && i < sizeof programs / sizeof *programs; i++) {
        if (strcmp(argv[1], programs[i].name) != 0)
            continue;

        struct scheduler *scheduler = scheduler_start(programs[i].threads, STACK_SIZE);
        for (uintptr_t fiber = 0; fiber < programs[i].fibers; fiber++)
            scheduler_spawn(scheduler, programs[i].function, (void *)fiber);
        scheduler_finish(scheduler);
        return 0;
    }
    return 2;
}
