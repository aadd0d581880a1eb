/*
 * The mutex, which is at x. The set-up runs as thread 0, so that thread is the bias owner. Threads
 * that only try never enter the parking lot, which lets the search go deeper into the bias itself.
 */
#include "microlock/bias.h"
#include "scenarios.h"

#define MUTEX ((sync_mutex_t *)x)
#define OTHER_MUTEX (MUTEX + 1)
#define CONDVAR ((sync_condvar_t *)z)

#define FULL_STREAK (0 - SYNC_IMPL_MUTEX_STREAK_STEP)

/*
 * Relacy takes membarrier to order all that came before it, so TOUCH alone would miss most failures
 * of exclusion.
 */
static bool is_in_use;

static uint64_t state_of(const sync_mutex_t *mutex)
{
    return SYNC_IMPL_LOAD(&mutex->impl_state, RELAXED);
}

static void begin_use(void)
{
    MODEL_ASSERT(!is_in_use);
    is_in_use = true;
    TOUCH(0);
}

/* Its read of the word lets other threads run during the hold. */
static void end_use(void)
{
    MODEL_ASSERT(sync_mutex_is_locked(MUTEX));
    TOUCH(0);
    is_in_use = false;
}

static void take(void)
{
    sync_mutex_lock(MUTEX);
    begin_use();
}

static bool try_take(void)
{
    if (!sync_mutex_trylock(MUTEX))
        return false;
    begin_use();
    return true;
}

static void give(void)
{
    end_use();
    sync_mutex_unlock(MUTEX);
}

/* Set-ups. The model grants a bias at the end of every lap. */

static void end_lap_at_next_lock(sync_mutex_t *mutex)
{
    SYNC_IMPL_STORE(&mutex->impl_state, sync_impl_mutex_owner(SYNC_IMPL_THREAD_ID()) | FULL_STREAK,
                    RELAXED);
}

static void unbiased(void)
{
    nothing_held();
    is_in_use = ready = false;
    references = 2;
}

static void unbiased_held(void)
{
    unbiased();
    take();
}

static void nearly_biased(void)
{
    unbiased();
    end_lap_at_next_lock(MUTEX);
}

static void biased_held(void)
{
    nearly_biased();
    take();
    MODEL_ASSERT(state_of(MUTEX) & SYNC_IMPL_MUTEX_BIASED);
}

static void biased(void)
{
    biased_held();
    give();
}

/* No slot is quiet, so the only membarrier calls are for the bias. */
static void biased_held_and_fenced(void)
{
    untouched();
    is_in_use = false;
    end_lap_at_next_lock(MUTEX);
    take();
}

static void held_at_end_of_lap(void)
{
    unbiased_held();
    SYNC_IMPL_STORE(&MUTEX->impl_state, state_of(MUTEX) | FULL_STREAK, RELAXED);
}

/* A revoker then makes no fence, which would hide a weak order. */
static void held_past_disable(void)
{
    biased_held();
    sync_membarrier_disable();
}

/* As for a thread that decided on a grant just before membarrier was turned off. */
static void granted_past_disable(void)
{
    nearly_biased();
    sync_membarrier_disable();
}

static void biased_and_fenced(void)
{
    biased_held_and_fenced();
    end_use();
    sync_impl_bias_set_entry(state_of(MUTEX), 0);
}

/* Both mutexes are biased to the entry that a grant picks for the other one. */
static void one_entry(void)
{
    unbiased();
    end_lap_at_next_lock(OTHER_MUTEX);
    sync_mutex_lock(OTHER_MUTEX);
    sync_mutex_unlock(OTHER_MUTEX);
    SYNC_IMPL_STORE(&MUTEX->impl_state, state_of(OTHER_MUTEX), RELAXED);
}

static void entry_held_and_wanted(void)
{
    one_entry();
    end_lap_at_next_lock(OTHER_MUTEX);
    take();
}

static void deepest_biased_hold(void)
{
    biased_held();
    for (unsigned depth = 0; depth < SYNC_IMPL_BIAS_DEEPEST; depth++)
        sync_mutex_lock_recursive(MUTEX);
}

/* Threads. */

static void pass_mutex(void)
{
    take();
    give();
}

static void try_and_keep(void)
{
    (void)try_take();
}

static void try_mutex(void)
{
    if (try_take())
        give();
}

static void try_twice(void)
{
    try_mutex();
    try_mutex();
}

static void give_and_try(void)
{
    give();
    try_mutex();
}

static void give_fair(void)
{
    end_use();
    sync_mutex_unlock_fair(MUTEX);
}

static void give_fair_and_try(void)
{
    give_fair();
    try_mutex();
}

static void give_and_pass(void)
{
    give();
    pass_mutex();
}

/* As the inline code of a secondary copy does. */
static void give_in_library(void)
{
    end_use();
    sync_impl_mutex_release(MUTEX);
}

static void take_timed(void)
{
    if (sync_mutex_lock_until(MUTEX, later))
        begin_use();
    else
        MODEL_ASSERT(sync_platform_now() >= later.nanoseconds);
}

/* By the holder: unlocks, and leaves a streak that the caller's next lock completes. */
static void give_after_streak(void)
{
    const uint64_t state = state_of(MUTEX);

    if (!(state & SYNC_IMPL_MUTEX_BIASED))
        SYNC_IMPL_STORE(&MUTEX->impl_state, state | FULL_STREAK, RELAXED);
    TOUCH(0);
    is_in_use = false;
    sync_mutex_unlock(MUTEX);
}

static void earn_bias(void)
{
    if (!try_take())
        return;
    give_after_streak();
    try_mutex();
}

static void earn_bias_and_keep(void)
{
    earn_bias();
    try_and_keep();
}

/* The unlock ends the bias if a revoker has marked the word. The streak then follows at once. */
static void give_and_earn_bias(void)
{
    uint64_t unowned = 0;

    give();
    if (!SYNC_IMPL_CAS(&MUTEX->impl_state, &unowned,
                       sync_impl_mutex_owner(SYNC_IMPL_THREAD_ID()) | FULL_STREAK, RELAXED,
                       RELAXED))
        return;
    try_mutex();
    try_and_keep();
}

/* A revoker that read the word and the entry before the present hold began. */
static void revoke_late(void)
{
    const uint64_t state = state_of(MUTEX);

    if ((state & SYNC_IMPL_MUTEX_BIASED) && sync_bias_revoke(&MUTEX->impl_state, state))
        begin_use();
}

/* All that a waiter does to a mutex that it finds held. */
static void mark(void)
{
    (void)SYNC_IMPL_FETCH_OR(&MUTEX->impl_state, SYNC_IMPL_MUTEX_MARK, RELAXED);
}

static void held_and_marked(void)
{
    biased_held();
    mark();
}

static void try_other_mutex(void)
{
    if (!sync_mutex_trylock(OTHER_MUTEX))
        return;
    TOUCH(1);
    sync_mutex_unlock(OTHER_MUTEX);
}

static void hold_around_other(void)
{
    if (!try_take())
        return;
    try_other_mutex();
    give();
}

static void try_other_then_mutex(void)
{
    try_other_mutex();
    try_mutex();
}

static void recurse(void)
{
    if (!try_take())
        return;
    MODEL_ASSERT(sync_mutex_trylock_recursive(MUTEX));
    sync_mutex_unlock(MUTEX);
    MODEL_ASSERT(sync_mutex_is_held_by_caller(MUTEX));
    give();
}

/* One more hold than an entry can count. */
static void overflow_entry(void)
{
    sync_mutex_lock_recursive(MUTEX);
    for (unsigned depth = 0; depth <= SYNC_IMPL_BIAS_DEEPEST; depth++)
        sync_mutex_unlock(MUTEX);
    give();
}

static void give_and_drop_reference(void)
{
    const bool is_last = --references == 0;

    give();
    if (is_last)
        model_free(x);
}

static void take_and_drop_reference(void)
{
    take();
    give_and_drop_reference();
}

static void disable_membarrier(void)
{
    sync_membarrier_disable();
}

/* The waiter has two holds, and must get both back. */
static void await_with_two_holds(void)
{
    sync_mutex_lock_recursive(MUTEX);
    while (!ready) {
        end_use();
        sync_condvar_wait_mutex(CONDVAR, MUTEX);
        begin_use();
    }
    sync_mutex_unlock(MUTEX);
    MODEL_ASSERT(sync_mutex_is_held_by_caller(MUTEX));
}

static void signal_while_holding(void)
{
    take();
    ready = true;
    sync_condvar_signal(CONDVAR);
    give();
}

static void await_signal_once(void)
{
    end_use();
    sync_condvar_wait_mutex(CONDVAR, MUTEX);
    begin_use();
}

/* The waiter is moved to a mutex whose hold is biased, and whose unlock is inline. */
static void signal_under_bias(void)
{
    take();
    sync_bias_grant(&MUTEX->impl_state);
    sync_condvar_signal(CONDVAR);
    give();
}

/* clang-format off */
const struct scenario mutex_scenarios[] = {
    {"mutex-unbiased", 3, QUIET, unbiased, {pass_mutex, pass_mutex}},
    {"mutex-fenced", 3, 0, unbiased_held, {give_and_try, try_mutex}},
    {"mutex-fenced-inline", 3, FENCES_INLINE, unbiased_held, {give_and_try, pass_mutex}},
    {"mutex-try", 4, QUIET | TWO_STALE_READS, biased, {try_twice, try_mutex}},
    {"mutex-try-two-revokers", 3, QUIET, biased, {try_mutex, try_mutex, try_mutex}},
    {"mutex-try-and-keep", 3, QUIET | TWO_STALE_READS, biased, {try_and_keep, try_and_keep, try_and_keep}},
    {"mutex-revoke", 3, QUIET, biased, {pass_mutex, pass_mutex}},
    {"mutex-two-revokers", 2, ROOMY | QUIET, biased, {pass_mutex, pass_mutex, pass_mutex}},
    {"mutex-sleeper", 3, QUIET | TWO_STALE_READS, biased_held, {give, take}},
    {"mutex-sleeper-fenced", 3, QUIET, biased_held_and_fenced, {give, take}},
    {"mutex-sleeper-forwarded", 3, QUIET, biased_held, {give_in_library, take}},
    {"mutex-timed", 3, QUIET, biased_held, {give, take_timed}},
    {"mutex-grant", 3, QUIET, nearly_biased, {pass_mutex, pass_mutex}},
    {"mutex-late-store", 3, ROOMY | QUIET, biased, {try_mutex, earn_bias, try_mutex}},
    {"mutex-regrant", 3, QUIET, biased, {earn_bias_and_keep, revoke_late, mark}},
    {"mutex-regrant-given-up", 3, QUIET, biased_held, {give_and_earn_bias, revoke_late, mark}},
    {"mutex-regrant-marked", 3, QUIET, held_and_marked, {give_and_earn_bias, revoke_late, mark}},
    {"mutex-one-entry", 3, QUIET, one_entry, {hold_around_other, try_other_then_mutex}},
    {"mutex-recursive", 4, QUIET, biased, {recurse, recurse}},
    {"mutex-recursive-overflow", 3, QUIET, deepest_biased_hold, {overflow_entry, try_twice}},
    {"mutex-unlocked-by-another", 3, QUIET, biased_held, {pass_mutex, give}},
    {"mutex-lap-unlocked-by-another", 3, QUIET, held_at_end_of_lap, {pass_mutex, give}},
    {"mutex-entry-freed-by-another", 3, QUIET, entry_held_and_wanted, {try_other_then_mutex, give}},
    {"mutex-freed", 3, QUIET, biased_held, {give_and_drop_reference, take_and_drop_reference}},
    {"mutex-membarrier-fails", 3, QUIET | MEMBARRIER_FAILS | VOLATILE_SETUP | TWO_STALE_READS, biased, {try_and_keep, revoke_late, revoke_late}},
    {"mutex-disable", 2, QUIET | VOLATILE_SETUP | TWO_STALE_READS, biased_and_fenced, {try_and_keep, revoke_late, disable_membarrier}},
    {"mutex-disabled", 4, QUIET | VOLATILE_SETUP, held_past_disable, {give_and_try, try_mutex}},
    {"mutex-disabled-grant", 4, QUIET | VOLATILE_SETUP | TWO_STALE_READS, granted_past_disable, {try_mutex, revoke_late}},
    {"mutex-handover", 3, QUIET | HASTY | SPINS_END_BUSY, biased_held, {give_and_try, take}},
    {"mutex-handover-fair", 3, QUIET, biased_held, {give_fair_and_try, pass_mutex}},
    {"mutex-spinning", 3, QUIET | REAL_SPINS, biased_held, {give_and_pass, pass_mutex}},
    {"mutex-condvar", 3, ROOMY | QUIET, biased_held, {await_with_two_holds, signal_while_holding}},
    {"mutex-condvar-biased", 3, ROOMY | QUIET, unbiased_held, {await_signal_once, signal_under_bias}},
    {"stopped-revoker", 1, ROOMY | QUIET | WAITER_STOPS | MUTEX_AT_X, biased, {pass_mutex, pass_mutex, pass_mutex}},
    {"stopped-mutex", 1, ROOMY | QUIET | WAITER_STOPS | MUTEX_AT_X, biased_held, {give, pass_mutex, pass_mutex}},
    {0},
};
/* clang-format on */
