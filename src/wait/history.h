/*
 * The record of a gamble that is repeated, such as a spin. While it succeeds it is made every time.
 * After failures it is skipped, and is probed with ever more rarely to notice a change.
 */
#ifndef SYNC_WAIT_HISTORY_H
#define SYNC_WAIT_HISTORY_H

#include <sync/impl/atomic.h>

/* Starts as zeros. Threads can share one, so the fields are atomic. */
struct sync_history {
    uint16_t score;
    uint16_t until_probe; /* in occasions, counting the probe's own; 0 after a success */
};

enum {
    /* Up to this score, nothing is skipped. A failure adds 2, and a success takes 1. */
    SYNC_HISTORY_FORGIVEN = 6,
    /*
     * Each point above it doubles the occasions skipped. At 2047, failed spins cost 30 ns a wait.
     */
    SYNC_HISTORY_WORST = SYNC_HISTORY_FORGIVEN + 11,
};

enum sync_history_advice {
    SYNC_HISTORY_TRY,   /* the last try succeeded */
    SYNC_HISTORY_PROBE, /* it failed, but it is time for another */
    SYNC_HISTORY_SKIP,
};

/* Call it once for each occasion. */
static inline enum sync_history_advice sync_history_advise(struct sync_history *history)
{
    const uint16_t until_probe = SYNC_IMPL_LOAD(&history->until_probe, RELAXED);

    if (until_probe == 0)
        return SYNC_HISTORY_TRY;
    SYNC_IMPL_STORE(&history->until_probe, (uint16_t)(until_probe - 1), RELAXED);
    return until_probe == 1 ? SYNC_HISTORY_PROBE : SYNC_HISTORY_SKIP;
}

static inline void sync_history_record(struct sync_history *history, bool has_succeeded)
{
    int score = SYNC_IMPL_LOAD(&history->score, RELAXED);

    if (has_succeeded && score == 0)
        return;
    score += has_succeeded ? -1 : 2;
    if (score > SYNC_HISTORY_WORST)
        score = SYNC_HISTORY_WORST;
    SYNC_IMPL_STORE(&history->score, (uint16_t)score, RELAXED);
    if (!has_succeeded)
        SYNC_IMPL_STORE(
            &history->until_probe,
            (uint16_t)(score > SYNC_HISTORY_FORGIVEN ? 1 << (score - SYNC_HISTORY_FORGIVEN) : 1),
            RELAXED);
}

#endif
