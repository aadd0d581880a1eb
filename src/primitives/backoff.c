#include "primitives/backoff.h"

#include <sync/impl/slot.h>
#include <sync/impl/thread.h>

/*
 * A thread backs off if it meets BACKOFF_WINDOW conflicts within BACKOFF_WINDOW_TIME. With 10%
 * writes, that catches threads that do nothing but lock. It spares those with 150 ns of other work
 * a round, which pauses would slow by a third.
 */
#define BACKOFF_WINDOW 8
#define BACKOFF_WINDOW_TIME (12 * SYNC_MICROSECOND)

/* Pauses make such a hot lock two to four times as fast. They lengthen a wait by at most this. */
#define BACKOFF_LONGEST_PAUSE (16 * SYNC_MICROSECOND)
#define BACKOFF_FIRST_PAUSE SYNC_MICROSECOND

#define BACKOFF_THREAD_BITS 8

/* Per-thread state. Threads with the same hash share an entry, so the fields are atomic. */
static struct backoff {
    /* When the present window ends. Time spent in pauses is added to it. */
    _Alignas(SYNC_CACHE_LINE) int64_t window_end;
    int32_t pause;
    int32_t conflicts;
} backoffs[1 << BACKOFF_THREAD_BITS];

static void adjust_and_pause(struct backoff *self, bool is_window_over, int64_t deadline)
{
    const int64_t start = sync_platform_now();
    int64_t window_end = SYNC_IMPL_LOAD(&self->window_end, RELAXED);
    int64_t pause = SYNC_IMPL_LOAD(&self->pause, RELAXED);

    if (start >= window_end || is_window_over) {
        pause = start >= window_end ? pause / 4 : 2 * pause + BACKOFF_FIRST_PAUSE;
        pause = pause < BACKOFF_FIRST_PAUSE ? 0 : sync_earlier(pause, BACKOFF_LONGEST_PAUSE);
        window_end = start + BACKOFF_WINDOW_TIME;
        SYNC_IMPL_STORE(&self->pause, (int32_t)pause, RELAXED);
        SYNC_IMPL_STORE(&self->conflicts, 0, RELAXED);
    }
    SYNC_IMPL_STORE(&self->window_end, window_end + pause, RELAXED);
    while (pause && sync_platform_now() < sync_earlier(start + pause, deadline))
        sync_cpu_relax();
}

bool sync_backoff_and_spin(struct sync_block *block, bool (*is_over)(struct sync_block *block))
{
    struct backoff *self = &backoffs[SYNC_IMPL_THREAD_HASH(BACKOFF_THREAD_BITS)];
    const int32_t conflicts = SYNC_IMPL_LOAD(&self->conflicts, RELAXED) + 1;

    SYNC_IMPL_STORE(&self->conflicts, conflicts, RELAXED);
    if (conflicts >= BACKOFF_WINDOW || SYNC_IMPL_LOAD(&self->pause, RELAXED))
        adjust_and_pause(self, conflicts >= BACKOFF_WINDOW, block->deadline);
    return sync_block_spin(block, is_over);
}
