/* Turns a hang into a failure that shows who is parked on what. It runs inside the trial. */
#include <stdlib.h>

#include "stress/runner.h"

enum {
    MOST_SHOWN = 64
};

static void describe_kind(uint32_t kind, char *text, size_t size)
{
#define NAME(kind, name) [SYNC_PARK_KIND_##kind - SYNC_PARK_KIND_ATOMIC] = name
    static const char *const names[] = {
        NAME(ATOMIC, "atomic wait"),
        NAME(MICROLOCK, "micro-lock"),
        NAME(MUTEX, "mutex"),
        NAME(BARRIER, "barrier"),
        NAME(CONDVAR, "condvar"),
        NAME(ONCE, "once"),
        NAME(SEMAPHORE, "semaphore"),
        NAME(LATCH, "latch"),
        NAME(RWLOCK_READ, "a read of"),
        NAME(RWLOCK_WRITE, "a write of"),
        NAME(RWLOCK_DRAIN, "the readers of"),
    };
    const uint32_t index = kind - SYNC_PARK_KIND_ATOMIC;

    if (index < COUNT_OF(names) && names[index])
        (void)snprintf(text, size, "%s", names[index]);
    else if (kind >= SYNC_PARK_KIND_BITLOCK)
        (void)snprintf(text, size, "bit lock %u of", kind - SYNC_PARK_KIND_BITLOCK);
    else
        (void)snprintf(text, size, "queue %u of", kind);
}

static void show_parked_threads(void)
{
    static sync_parked_thread_t parked[MOST_SHOWN];
    const size_t count = sync_parkinglot_list(parked, MOST_SHOWN);

    (void)fprintf(stderr, "parked threads: %zu\n", count);
    for (size_t i = 0; i < count && i < MOST_SHOWN; i++) {
        char name[16] = "?";
        char kind[32];

#ifdef _WIN32
        (void)snprintf(name, sizeof name, "%u", parked[i].thread);
#else
        (void)pthread_getname_np(parked[i].thread, name, sizeof name);
#endif
        describe_kind(parked[i].key.kind, kind, sizeof kind);
        (void)fprintf(stderr, "  %-12s on %s %p%s\n", name, kind,
                      (const void *)parked[i].key.address,
                      parked[i].deadline.nanoseconds == INT64_MAX ? "" : ", with a deadline");
    }
}

/* Each worker is watched alone: the others can carry on around one that has lost its wake. */
static void *watch(void *argument)
{
    static uint64_t last_steps[MAX_THREADS];
    static int64_t idle[MAX_THREADS];
    const struct settings *settings = argument;
    const int64_t tick = settings->watchdog_timeout / 20;

    for (;;) {
        /* Counted in ticks, so that time in which the whole process was stopped is not idleness. */
        sleep_ns(tick);
        for (int i = 0; i < settings->threads; i++) {
            const uint64_t steps =
                atomic_load_explicit(&trial_status->workers[i].steps, memory_order_relaxed);
            char message[64];

            idle[i] = steps != last_steps[i] || (steps & WORKER_FINISHED) ? 0 : idle[i] + tick;
            last_steps[i] = steps;
            if (idle[i] < settings->watchdog_timeout)
                continue;
            (void)snprintf(message, sizeof message, "worker-%d made no progress for %g s", i,
                           (double)settings->watchdog_timeout / (double)SECOND);
            show_parked_threads();
            end_trial(HUNG, message);
        }
    }
    return NULL;
}

void start_watchdog(const struct settings *settings)
{
    pthread_detach(start_thread(watch, (void *)settings));
}
