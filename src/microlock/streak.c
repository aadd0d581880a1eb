#include "microlock/streak.h"

#include <sync/impl/bias.h>

#include "parkinglot/membarrier.h"
#include "parkinglot/membarrier_rate.h"
#include "platform/cpu.h"

enum {
    STREAK_TABLE_BITS = 10,
    LAP_LENGTH = 256,
    /* A bias that lasts for this many membarrier calls has lost at most 2% by its revocation. */
    LASTING_BIAS = 50,
    /*
     * Each step of back-off doubles the streak. A short bias adds two, and a lasting one takes one.
     */
    MOST_BACK_OFF = 12,
};

/* An owner that retakes the mutex in a loop sees MARK within two cache misses. */
#define OWNER_ANSWER_TIME SYNC_MICROSECOND

/* Mutexes with the same hash share an entry, so the fields are atomic. */
static _Alignas(SYNC_CACHE_LINE) struct streak {
    _Alignas(8) int64_t granted_at;
    uint32_t laps;
    uint32_t back_off;
} streaks[1 << STREAK_TABLE_BITS];

static struct streak *streak_of(const sync_impl_u64 *word)
{
    return &streaks[sync_impl_hash(word, STREAK_TABLE_BITS)];
}

bool sync_streak_earns_bias(const sync_impl_u64 *word, bool is_first_lap)
{
    if (!sync_membarrier_allows_quiet() || SYNC_IMPL_LOAD(&sync_impl_bias_stopped, RELAXED))
        return false;

    struct streak *streak = streak_of(word);
    const uint32_t laps = is_first_lap ? 1 : SYNC_IMPL_LOAD(&streak->laps, RELAXED) + 1;
    const uint64_t needed = (uint64_t)sync_membarrier_break_even()
                            << SYNC_IMPL_LOAD(&streak->back_off, RELAXED);
    const bool is_earned = (uint64_t)laps * LAP_LENGTH >= needed;

    SYNC_IMPL_STORE(&streak->laps, is_earned ? 0 : laps, RELAXED);
    return is_earned;
}

bool sync_streak_admit_bias(const sync_impl_u64 *word)
{
    if (!sync_membarrier_rate_admit_bias())
        return false;
    SYNC_IMPL_STORE(&streak_of(word)->granted_at, sync_platform_now(), RELAXED);
    return true;
}

void sync_streak_note_end_of_bias(const sync_impl_u64 *word)
{
    struct streak *streak = streak_of(word);
    const int64_t lasted = sync_platform_now() - SYNC_IMPL_LOAD(&streak->granted_at, RELAXED);
    const uint32_t back_off = SYNC_IMPL_LOAD(&streak->back_off, RELAXED);

    if (lasted < LASTING_BIAS * sync_membarrier_cost())
        SYNC_IMPL_STORE(&streak->back_off, (uint32_t)sync_earlier(back_off + 2, MOST_BACK_OFF),
                        RELAXED);
    else if (back_off > 0)
        SYNC_IMPL_STORE(&streak->back_off, back_off - 1, RELAXED);
}

bool sync_streak_await_end_of_bias(const sync_impl_u64 *word, uint64_t state, bool is_only_revoker)
{
    const int64_t give_up =
        sync_platform_now() + (is_only_revoker ? OWNER_ANSWER_TIME : 2 * sync_membarrier_cost());

    while (SYNC_IMPL_LOAD(word, RELAXED) == state) {
        if (sync_platform_now() >= give_up)
            return false;
        sync_cpu_relax();
    }
    return true;
}
