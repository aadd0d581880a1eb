#include "wait/spin_history.h"

#include <sync/impl/slot.h>
#include <sync/impl/thread.h>

#include "platform/cpu.h"
#include "platform/platform.h"

enum {
    HISTORY_THREAD_BITS = 8,
    HISTORY_OBJECT_BITS = 4,
    /* Up to this score, a thread spins for every wait. A failure adds 2, and a success takes 1. */
    FORGIVEN_SCORE = 6,
    /* Each point above it doubles the spins skipped. At 2047, failed ones cost 30 ns a wait. */
    WORST_SCORE = FORGIVEN_SCORE + 11,
};

/* A virtual processor that has gone idle takes 30 to 50 us to run a woken thread. */
#define PROBE_TIME (60 * SYNC_MICROSECOND)

/* Threads or objects with the same hash share a history, so the fields are atomic. */
static _Alignas(SYNC_CACHE_LINE) struct spin_history {
    uint16_t score;
    uint16_t until_probe; /* in waits, counting the probe's own; 0 after a success */
} spin_histories[1 << HISTORY_THREAD_BITS][1 << HISTORY_OBJECT_BITS];

static struct spin_history *history_of(const volatile void *object)
{
    return &spin_histories[SYNC_IMPL_THREAD_HASH(HISTORY_THREAD_BITS)]
                          [sync_impl_hash(object, HISTORY_OBJECT_BITS)];
}

int64_t sync_spin_allowance(const volatile void *object)
{
    struct spin_history *history = history_of(object);
    const uint16_t until_probe = SYNC_IMPL_LOAD(&history->until_probe, RELAXED);

    if (until_probe == 0)
        return SYNC_SPIN_TIME;
    SYNC_IMPL_STORE(&history->until_probe, (uint16_t)(until_probe - 1), RELAXED);
    return until_probe == 1 ? PROBE_TIME : 0;
}

void sync_spin_record(const volatile void *object, bool awaited_thread_ran)
{
    struct spin_history *history = history_of(object);
    int score = SYNC_IMPL_LOAD(&history->score, RELAXED);

    if (awaited_thread_ran && score == 0)
        return;
    score += awaited_thread_ran ? -1 : 2;
    if (score > WORST_SCORE)
        score = WORST_SCORE;
    SYNC_IMPL_STORE(&history->score, (uint16_t)score, RELAXED);
    if (!awaited_thread_ran)
        SYNC_IMPL_STORE(&history->until_probe,
                        (uint16_t)(score > FORGIVEN_SCORE ? 1 << (score - FORGIVEN_SCORE) : 1),
                        RELAXED);
}

void sync_spin_forget(void)
{
    for (size_t thread = 0; thread < 1 << HISTORY_THREAD_BITS; thread++) {
        for (size_t object = 0; object < 1 << HISTORY_OBJECT_BITS; object++) {
            struct spin_history *history = &spin_histories[thread][object];

            if (SYNC_IMPL_LOAD(&history->score, RELAXED) == 0)
                continue;
            SYNC_IMPL_STORE(&history->score, 0, RELAXED);
            SYNC_IMPL_STORE(&history->until_probe, 0, RELAXED);
        }
    }
}
