#include "primitives/backoff.h"

#include <sync/impl/thread_local.h>

/*
 * A window of conflicts that is over this soon calls for a pause. At 10% writes it does for threads
 * that do nothing else, and not for ones with 150 ns of work a round, which pauses slow by a third.
 */
#define BACKOFF_WINDOW 8
#define BACKOFF_CALM_TIME (12 * SYNC_MICROSECOND)

/* Pauses make such a hot lock two to four times as fast. They lengthen a wait by at most this. */
#define BACKOFF_LONGEST_PAUSE (16 * SYNC_MICROSECOND)
#define BACKOFF_FIRST_PAUSE SYNC_MICROSECOND

static SYNC_IMPL_THREAD_LOCAL struct backoff {
    int64_t calm_at; /* if the window's conflicts take until then, pauses aside, they are few */
    int32_t pause;
    int32_t conflicts;
} backoff;

static void keep_off(struct backoff *self, int64_t deadline)
{
    const int64_t start = sync_platform_now();
    const bool calm = start >= self->calm_at;

    if (calm || self->conflicts >= BACKOFF_WINDOW) {
        const int64_t pause = calm ? self->pause / 4 : 2 * self->pause + BACKOFF_FIRST_PAUSE;

        *self = (struct backoff){start + BACKOFF_CALM_TIME, 0, 0};
        if (pause >= BACKOFF_FIRST_PAUSE)
            self->pause = (int32_t)sync_earlier(pause, BACKOFF_LONGEST_PAUSE);
    }
    self->calm_at += self->pause;
    while (self->pause && sync_platform_now() < sync_earlier(start + self->pause, deadline))
        sync_cpu_relax();
}

bool sync_backoff_and_spin(struct sync_block *block, bool (*is_over)(struct sync_block *block))
{
    struct backoff *self = &SYNC_IMPL_MINE(backoff);

    if (++self->conflicts >= BACKOFF_WINDOW || self->pause)
        keep_off(self, block->deadline);
    return sync_block_spin(block, is_over);
}
