/*
 * Two kinds of load need opposite ways of spinning. If the owner leaves for a while after each
 * release, the waiter should poll and step in at once. If the owner comes straight back, every move
 * of the lock costs more in cache misses than it gains, and the waiter should back off.
 *
 * The byte tells them apart. A waiter sets MARK, which the owner's next store or exchange erases.
 * A held lock without the mark has been retaken, and one that keeps the mark has been left alone. A
 * bit lock has no room for a mark, so its waiter backs off only when it loses a race.
 */
#include "microlock/spin.h"

#include "microlock/tuning.h"
#include "platform/cpu.h"
#include "wait/sleep.h"
#include "wait/spin_history.h"

struct spin {
    const struct sync_lockword *lock;
    struct sync_waiter *queued;
    int64_t duration;
    int64_t end; /* 0 until the clock is first read: most spins are over before that */
    int64_t pause;
};

static int64_t read_clock(struct spin *spin)
{
    const int64_t now = sync_platform_now();

    if (spin->end == 0)
        spin->end = now + spin->duration;
    return now;
}

static int64_t pause_until(int64_t time)
{
    int64_t now;

    do
        sync_cpu_relax();
    while ((now = sync_platform_now()) < time);
    return now;
}

/* Polls until the present hold ends. SYNC_SPIN_BUSY means that another thread took the lock. */
static enum sync_spin_result spin_for_release(struct spin *spin)
{
    const struct sync_lockword *lock = spin->lock;
    int64_t stalled_at = SYNC_NEVER;
    bool marked = false;

    for (;;) {
        for (int look = 0; look < SYNC_SPIN_BATCH; look++) {
            const uint64_t seen = sync_lockword_read(lock);

            if (!sync_lockword_shows_held(lock, seen))
                return sync_lockword_take(lock, seen) ? SYNC_SPIN_TAKEN : SYNC_SPIN_BUSY;
            if (sync_lockword_can_be_marked(lock) && !(seen & SYNC_MICROLOCK_MARK)) {
                if (marked)
                    return SYNC_SPIN_BUSY;
                sync_lockword_mark(lock);
            }
            marked = true;
            sync_cpu_relax();
        }
        if (spin->queued && sync_waiter_state(spin->queued) == SYNC_WAKEUP_OFFERED)
            return SYNC_SPIN_OFFERED;

        const int64_t now = read_clock(spin);
        stalled_at = sync_earlier(stalled_at, now + SYNC_LOCK_SPIN_TIME);
        if (now >= sync_earlier(stalled_at, spin->end))
            return SYNC_SPIN_STALLED;
    }
}

/*
 * The lock is worth moving here if its users leave it alone for as long as a move takes. That
 * varies fivefold between pairs of CPUs in one machine, so we time the miss that sets the mark.
 */
static bool is_uncontended(const struct sync_lockword *lock)
{
    if (!sync_lockword_can_be_marked(lock))
        return true;

    const int64_t before = sync_platform_now();
    sync_lockword_mark(lock);
    const int64_t after = sync_platform_now();
    if (after - before <= SYNC_LOCK_NEAR_MISS_TIME)
        sync_cpu_relax();
    else
        (void)pause_until(after + sync_earlier(after - before, SYNC_LOCK_LONGEST_MISS_TIME));
    return (sync_lockword_read(lock) & SYNC_MICROLOCK_MARK) != 0;
}

/* Polls ever more rarely until the lock is left alone. Returns false if the time runs out. */
static bool back_off(struct spin *spin)
{
    do {
        const int64_t next_look = read_clock(spin) + spin->pause;

        if (pause_until(sync_earlier(next_look, spin->end)) >= spin->end)
            return false;
        spin->pause = sync_earlier(SYNC_LOCK_PAUSE_GROWTH * spin->pause, SYNC_LOCK_LONGEST_PAUSE);
    } while (!is_uncontended(spin->lock));
    return true;
}

static enum sync_spin_result compete(struct spin *spin)
{
    enum sync_spin_result result;

    /* A waiter that has had to queue first checks whether the lock is still being retaken. */
    if (spin->queued && !is_uncontended(spin->lock) && !back_off(spin))
        return SYNC_SPIN_BUSY;
    do
        result = spin_for_release(spin);
    while (result == SYNC_SPIN_BUSY && back_off(spin));
    return result;
}

enum sync_spin_result sync_spin_for_lock(const struct sync_lockword *lock,
                                         struct sync_waiter *queued, int64_t duration)
{
    struct spin spin = {lock, queued, duration, 0, SYNC_LOCK_FIRST_PAUSE};

    if (sync_spin_allowance(lock->bit.word) == 0)
        return sync_lockword_try(lock) ? SYNC_SPIN_TAKEN : SYNC_SPIN_STALLED;

    /* That a woken thread finds the lock free says nothing of what a spin achieves. */
    const bool was_held = !queued || sync_lockword_is_held(lock);
    const enum sync_spin_result result = compete(&spin);
    if (was_held || result != SYNC_SPIN_TAKEN)
        sync_spin_record(lock->bit.word, result != SYNC_SPIN_STALLED);
    return result;
}

enum sync_spin_result sync_poll_for_lock(const struct sync_lockword *lock,
                                         struct sync_waiter *queued, int64_t duration)
{
    const int64_t end = sync_platform_now() + duration;

    while (!sync_lockword_try(lock)) {
        const int64_t now = sync_platform_now();

        if (now >= end)
            return SYNC_SPIN_BUSY;
        sync_lockword_mark(lock);
        sync_pause_queued_task(now + sync_earlier(SYNC_LOCK_SPIN_TIME, duration));
        if (sync_waiter_state(queued) == SYNC_WAKEUP_OFFERED)
            return SYNC_SPIN_OFFERED;
        if (sync_lockword_read(lock) & SYNC_MICROLOCK_MARK)
            return sync_lockword_try(lock) ? SYNC_SPIN_TAKEN : SYNC_SPIN_STALLED;
    }
    return SYNC_SPIN_TAKEN;
}
