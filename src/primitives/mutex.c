/*
 * The mutex's slow paths: streaks, recursion, and the steps between a hold that names its owner and
 * an anonymous one (see mutex.h). Only the holder writes to a word that is held, apart from MARK,
 * which any store may erase.
 */
#include "primitives/mutex.h"

#include <sync/impl/checker.h>

#include "copies/forward.h"
#include "microlock/acquire.h"
#include "microlock/bias.h"
#include "microlock/handoff.h"
#include "microlock/release.h"
#include "microlock/streak.h"
#include "wait/names.h"
#include "wait/task.h"

#define DEEPEST_BESIDE_STREAK 0xffU
#define DEEPEST 0xffffU

static uint64_t mutex_state(const sync_mutex_t *mutex)
{
    return SYNC_IMPL_LOAD(&mutex->impl_state, RELAXED);
}

/* `state` is not biased, in this function and the next. */
static unsigned depth_in(uint64_t state)
{
    return (unsigned)((state & SYNC_IMPL_MUTEX_DEEP ? state : state & SYNC_IMPL_MUTEX_DEPTH) >>
                      SYNC_IMPL_MUTEX_COUNT_SHIFT);
}

static uint64_t with_depth(uint64_t state, unsigned depth)
{
    const bool is_deep = depth > DEEPEST_BESIDE_STREAK;

    if (is_deep || (state & SYNC_IMPL_MUTEX_DEEP))
        state = (state & SYNC_IMPL_MUTEX_THREAD) | SYNC_IMPL_MUTEX_HELD |
                (is_deep ? SYNC_IMPL_MUTEX_DEEP : 0);
    return (state & ~SYNC_IMPL_MUTEX_DEPTH) | depth * (UINT64_C(1) << SYNC_IMPL_MUTEX_COUNT_SHIFT);
}

static uint64_t caller_as_owner(void)
{
    return sync_impl_mutex_owner(sync_caller_id());
}

static uint64_t held_by_caller(unsigned depth)
{
    return with_depth(caller_as_owner() | SYNC_IMPL_MUTEX_HELD, depth);
}

void sync_mutex_own(sync_mutex_t *mutex, unsigned depth)
{
    SYNC_IMPL_STORE(&mutex->impl_state, held_by_caller(depth), RELAXED);
}

unsigned sync_mutex_disown(sync_mutex_t *mutex)
{
    const uint64_t state = mutex_state(mutex);

    if (!(state & SYNC_IMPL_MUTEX_BIASED)) {
        SYNC_IMPL_STORE(&mutex->impl_state, SYNC_IMPL_MUTEX_HELD, RELAXED);
        return depth_in(state);
    }

    const unsigned depth = sync_bias_holds(mutex, state) - 1;
    sync_bias_give_up(&mutex->impl_state, state, SYNC_IMPL_MUTEX_HELD);
    return depth;
}

/* Takes the mutex if the caller's streak is about to wrap, and perhaps biases it. */
static bool take_and_count_lap(sync_mutex_t *mutex, uint64_t caller)
{
    uint64_t state = mutex_state(mutex);

    /* Pairs with the release store in sync_impl_mutex_give(), or the library's in its place. */
    if ((state & ~SYNC_IMPL_MUTEX_LAPPED) != caller - SYNC_IMPL_MUTEX_STREAK_STEP ||
        !SYNC_IMPL_CAS(&mutex->impl_state, &state,
                       caller | SYNC_IMPL_MUTEX_LAPPED | SYNC_IMPL_MUTEX_HELD, ACQUIRE, RELAXED))
        return false;
    if (sync_streak_earns_bias(&mutex->impl_state, !(state & SYNC_IMPL_MUTEX_LAPPED)))
        sync_bias_grant(&mutex->impl_state);
    return true;
}

/* Inline code cannot continue a streak in a secondary copy, or if there are tasks. */
static bool take_in_streak(sync_mutex_t *mutex)
{
    const uint64_t state = mutex_state(mutex);

    if (state & SYNC_IMPL_MUTEX_BIASED)
        return sync_impl_bias_enter(&mutex->impl_state, state);

    const uint64_t caller = caller_as_owner();
    return ((state & (SYNC_IMPL_MUTEX_THREAD | SYNC_IMPL_MUTEX_HELD)) == caller &&
            sync_impl_mutex_take_free(mutex, state, caller)) ||
           take_and_count_lap(mutex, caller);
}

static bool try_anonymously(sync_mutex_t *mutex)
{
    const struct sync_lockword lock = sync_lockword_of_mutex(mutex);

    return sync_lockword_try(&lock) || sync_lock_reclaim(&lock);
}

static bool lock_anonymously(sync_mutex_t *mutex, sync_deadline_t deadline)
{
    const struct sync_lockword lock = sync_lockword_of_mutex(mutex);

    return sync_lockword_try(&lock) || sync_lock_acquire(&lock, deadline.nanoseconds);
}

bool sync_impl_mutex_try(sync_mutex_t *mutex)
{
    SYNC_FORWARD(sync_impl_mutex_try(mutex));
    if (take_in_streak(mutex))
        return true;
    if (!try_anonymously(mutex))
        return false;
    sync_mutex_own(mutex, 0);
    return true;
}

bool sync_impl_mutex_wait(sync_mutex_t *mutex, sync_deadline_t deadline)
{
    SYNC_FORWARD(sync_impl_mutex_wait(mutex, deadline));
    if (take_in_streak(mutex))
        return true;
    if (!lock_anonymously(mutex, deadline))
        return false;
    sync_mutex_own(mutex, 0);
    return true;
}

bool sync_impl_mutex_nest(sync_mutex_t *mutex, const char *operation)
{
    SYNC_FORWARD(sync_impl_mutex_nest(mutex, operation));
    const uint64_t state = mutex_state(mutex);

    if (state & SYNC_IMPL_MUTEX_BIASED) {
        const unsigned depth = sync_bias_holds(mutex, state);

        if (depth <= SYNC_IMPL_BIAS_DEEPEST)
            sync_impl_bias_set_entry(state, (uintptr_t)mutex + depth);
        else
            sync_bias_give_up(&mutex->impl_state, state, held_by_caller(depth));
        return true;
    }
    if (depth_in(state) == DEEPEST) {
        if (operation)
            sync_misuse(operation, mutex, -1, "it is held 65,536 times, which is the limit");
        return false;
    }
    SYNC_IMPL_STORE(&mutex->impl_state, with_depth(state, depth_in(state) + 1), RELAXED);
    return true;
}

/*
 * Ends a hold that is not the caller's last. It also returns true, and does nothing, if the mutex
 * is free, because programs that run under libsync-pthread.so get away with that on glibc.
 */
static bool end_inner_hold(sync_mutex_t *mutex, uint64_t state)
{
    if (state & SYNC_IMPL_MUTEX_BIASED) {
        const unsigned holds = sync_bias_holds(mutex, state);

        if (holds > 1)
            sync_impl_bias_set_entry(state, (uintptr_t)mutex + holds - 2);
        return holds != 1;
    }
    if (depth_in(state) > 0)
        SYNC_IMPL_STORE(&mutex->impl_state, with_depth(state, depth_in(state) - 1), RELAXED);
    return depth_in(state) > 0 || !(state & SYNC_IMPL_MUTEX_HELD);
}

static SYNC_OUT_OF_LINE void release_mutex(sync_mutex_t *mutex, bool fair)
{
    const struct sync_lockword lock = sync_lockword_of_mutex(mutex);
    const uint64_t state = mutex_state(mutex);

    if (end_inner_hold(mutex, state))
        return;
    if (!fair &&
        (state & (SYNC_IMPL_MUTEX_BIASED | SYNC_IMPL_MUTEX_MARK)) == SYNC_IMPL_MUTEX_BIASED) {
        sync_impl_bias_set_entry(state, 0);
        sync_impl_mutex_wake(mutex);
        return;
    }
    (void)sync_mutex_disown(mutex);
    sync_lock_release(&lock, 0, 0, fair);
}

/* Every unlock in a slot with a sleeper comes here, so the common case has no stack frame. */
void sync_impl_mutex_release(sync_mutex_t *mutex)
{
    SYNC_FORWARD_VOID(sync_impl_mutex_release(mutex));
    const uint64_t state = mutex_state(mutex);
    const uint32_t slot_state = sync_slot_read(sync_slot_of(mutex));

    if (SYNC_IMPL_UNLIKELY((state & (SYNC_IMPL_MUTEX_DEPTH | SYNC_IMPL_MUTEX_DEEP |
                                     SYNC_IMPL_MUTEX_HELD)) != SYNC_IMPL_MUTEX_HELD) ||
        sync_lock_release_needs_care(mutex, slot_state)) {
        release_mutex(mutex, false);
        return;
    }
    /* Pairs with the acquire in sync_impl_mutex_take() or sync_lockword_take(). */
    SYNC_IMPL_STORE(&mutex->impl_state, state & ~(SYNC_IMPL_MUTEX_HELD | SYNC_IMPL_MUTEX_MARK),
                    RELEASE);
    sync_lock_wake_after_store(sync_park_key(mutex, SYNC_PARK_KIND_MUTEX), slot_state);
}

void sync_impl_mutex_release_fair(sync_mutex_t *mutex)
{
    SYNC_FORWARD_VOID(sync_impl_mutex_release_fair(mutex));
    release_mutex(mutex, true);
}

void sync_impl_mutex_wake(const sync_mutex_t *released)
{
    SYNC_FORWARD_VOID(sync_impl_mutex_wake(released));
    if (sync_slot_needs_wake(released))
        sync_lock_wake_first(sync_park_key(released, SYNC_PARK_KIND_MUTEX));
}

unsigned sync_impl_mutex_biased_holds(const sync_mutex_t *mutex, uint64_t state, bool callers_only)
{
    SYNC_FORWARD(sync_impl_mutex_biased_holds(mutex, state, callers_only));
    return callers_only && !sync_impl_bias_is_callers(state) ? 0 : sync_bias_holds(mutex, state);
}

/* A task may run on the thread that a mutex is biased to, but never holds it by that bias. */
bool sync_impl_mutex_is_callers(const sync_mutex_t *mutex, uint64_t state)
{
    SYNC_FORWARD(sync_impl_mutex_is_callers(mutex, state));
    if (state & SYNC_IMPL_MUTEX_BIASED)
        return !sync_current_task().handle && sync_impl_mutex_biased_holds(mutex, state, true);
    return (state & SYNC_IMPL_MUTEX_HELD) && (state & SYNC_IMPL_MUTEX_THREAD) == caller_as_owner();
}

/*
 * The calls behind -DSYNC_CHECKED. A checked hold is never biased, and pins the slot. So even an
 * unlock in unchecked code calls the library, which tells `syncscope check`.
 */

static bool begin_checked_hold(sync_mutex_t *mutex, enum sync_impl_step step)
{
    sync_mutex_own(mutex, 0);
    sync_slot_pin(sync_slot_of(mutex));
    sync_impl_checker_tell(mutex, SYNC_PARK_KIND_MUTEX, step);
    return true;
}

bool sync_impl_mutex_checked_try(sync_mutex_t *mutex)
{
    SYNC_FORWARD(sync_impl_mutex_checked_try(mutex));
    return try_anonymously(mutex) && begin_checked_hold(mutex, SYNC_IMPL_TOOK_BY_TRYING);
}

bool sync_impl_mutex_checked_lock(sync_mutex_t *mutex, sync_deadline_t deadline,
                                  const char *operation)
{
    SYNC_FORWARD(sync_impl_mutex_checked_lock(mutex, deadline, operation));
    if (sync_mutex_is_held_by_caller(mutex)) {
        sync_impl_checker_tell(mutex, SYNC_PARK_KIND_MUTEX, SYNC_IMPL_RELOCKS);
        sync_misuse(operation, mutex, -1, "this thread already holds the lock");
    }
    return lock_anonymously(mutex, deadline) &&
           begin_checked_hold(mutex, SYNC_IMPL_TOOK_UNLESS(deadline.nanoseconds != SYNC_NEVER));
}

void sync_impl_mutex_check_held(const sync_mutex_t *mutex, const char *operation)
{
    SYNC_FORWARD_VOID(sync_impl_mutex_check_held(mutex, operation));
    if (sync_mutex_is_held_by_caller(mutex))
        return;
    sync_impl_checker_tell(mutex, SYNC_PARK_KIND_MUTEX, SYNC_IMPL_DOES_NOT_HOLD);
    sync_misuse(operation, mutex, -1,
                sync_mutex_is_locked(mutex) ? "another thread holds the lock"
                                            : "the lock is not held");
}
