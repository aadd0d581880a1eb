/*
 * Usage: example-fibers [COUNT]
 * That many fibers, on two threads, all wait for a lock that the main thread holds. Each then
 * yields while it holds the lock, which would deadlock if a wait blocked its thread.
 */
#include <stdio.h>
#include <stdlib.h>

#include <sync/all.h>

#include "scheduler.h"

static sync_microlock_t lock;
static long total SYNC_GUARDED_BY(lock);
static sync_latch_t unstarted;

static void add_one(void *unused)
{
    (void)unused;
    sync_latch_count_down(&unstarted, 1);
    sync_microlock_lock(&lock);

    const long before = total;
    fiber_yield();
    total = before + 1;
    sync_microlock_unlock(&lock);
}

int main(int argc, char **argv)
{
    const long count = argc > 1 ? strtol(argv[1], NULL, 10) : 1000;
    struct scheduler *scheduler = scheduler_start(2, 64 << 10);

    if (count < 0 || count > INT32_MAX || !sync_latch_add(&unstarted, (uint32_t)count))
        return EXIT_FAILURE;
    sync_microlock_lock(&lock);
    for (long i = 0; i < count; i++)
        scheduler_spawn(scheduler, add_one, NULL);
    sync_latch_wait(&unstarted);
    sync_microlock_unlock(&lock);
    scheduler_finish(scheduler);

    SYNC_MICROLOCK_GUARD(&lock);
    printf("%ld\n", total);
    return total == count ? EXIT_SUCCESS : EXIT_FAILURE;
}
