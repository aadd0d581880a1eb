#include "primitives/backoff.h"

#include <sync/impl/slot.h>
#include <sync/impl/thread.h>

/*
 * A window of conflicts that is over this soon calls for a pause. At 10% writes it does for threads
 * that do nothing else, and not for ones with 150 ns of work a round, which pauses slow by a third.
 */
#define BACKOFF_WINDOW 8
#define BACKOFF_CALM_TIME (12 * SYNC_MICROSECOND)

/* Pauses make such a hot lock two to four times as fast. They lengthen a wait by at most this. */
#define BACKOFF_LONGEST_PAUSE (16 * SYNC_MICROSECOND)
#define BACKOFF_FIRST_PAUSE SYNC_MICROSECOND

#define BACKOFF_THREAD_BITS 8

/* Threads with the same hash share one, so the fields are atomic. */
static struct backoff {
    /* If the window's conflicts take until then, pauses aside, they are few. */
    _Alignas(SYNC_CACHE_LINE) int64_t calm_at;
    int32_t pause;
    int32_t conflicts;
} backoffs[1 << BACKOFF_THREAD_BITS];

static void keep_off(struct backoff *self, bool is_window_over, int64_t deadline)
{
    const int64_t start = sync_platform_now();
    int64_t calm_at = SYNC_IMPL_LOAD(&self->calm_at, RELAXED);
    int64_t pause = SYNC_IMPL_LOAD(&self->pause, RELAXED);

    if (start >= calm_at || is_window_over) {
        pause = start >= calm_at ? pause / 4 : 2 * pause + BACKOFF_FIRST_PAUSE;
        pause = pause < BACKOFF_FIRST_PAUSE ? 0 : sync_earlier(pause, BACKOFF_LONGEST_PAUSE);
        calm_at = start + BACKOFF_CALM_TIME;
        SYNC_IMPL_STORE(&self->pause, (int32_t)pause, RELAXED);
        SYNC_IMPL_STORE(&self->conflicts, 0, RELAXED);
    }
    SYNC_IMPL_STORE(&self->calm_at, calm_at + pause, RELAXED);
    while (pause && sync_platform_now() < sync_earlier(start + pause, deadline))
        sync_cpu_relax();
}

bool sync_backoff_and_spin(struct sync_block *block, bool (*is_over)(struct sync_block *block))
{
    struct backoff *self = &backoffs[SYNC_IMPL_THREAD_HASH(BACKOFF_THREAD_BITS)];
    const int32_t conflicts = SYNC_IMPL_LOAD(&self->conflicts, RELAXED) + 1;

    SYNC_IMPL_STORE(&self->conflicts, conflicts, RELAXED);
    if (conflicts >= BACKOFF_WINDOW || SYNC_IMPL_LOAD(&self->pause, RELAXED))
        keep_off(self, conflicts >= BACKOFF_WINDOW, block->deadline);
    return sync_block_spin(block, is_over);
}
