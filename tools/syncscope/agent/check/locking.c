/* The checker's reading of the events of locks. It runs for every lock and unlock. */
#include <string.h>

#include "agent/check/chains.h"
#include "agent/check/emit.h"
#include "agent/check/faults.h"
#include "agent/check/holds.h"
#include "agent/events.h"
#include "agent/glibc.h"

static inline struct chain chain_of(const struct checked_thread *thread, const struct hold *taken)
{
    return (struct chain){thread->held_weight, hold_weight(taken)};
}

/* Sets the flags. Returns the lock's spare word, for object_get(), or NULL if it has none. */
static inline uint64_t *inspect(struct hold *hold)
{
    const volatile void *mutex = hold->address;
    const volatile void *rwlock = hold->address;

    if (SYNC_IMPL_LIKELY(hold->mode.kind == KIND_MUTEX)) {
        if (SYNC_IMPL_LIKELY(!mutex_is_shared(mutex)))
            return mutex_spare_word(mutex);
        hold->flags = HOLD_SHARED | (mutex_kind(mutex) & MUTEX_ROBUST ? HOLD_ROBUST : 0);
    } else if (hold->mode.kind == KIND_RWLOCK) {
        hold->flags = (rwlock_prefers_writers(rwlock) ? HOLD_YIELDS : 0) |
                      (rwlock_may_be_shared(rwlock) ? HOLD_SHARED : 0);
        return rwlock_may_be_shared(rwlock) ? NULL : rwlock_spare_word(rwlock);
    } else if (hold->mode.kind != KIND_SPINLOCK) {
        /*
         * Nothing tells a libsync lock on the stack from the one that was there in the last call.
         */
        const bool is_once = hold->mode.kind == KIND_ONCE || hold->mode.kind == KIND_SYNC_ONCE;

        hold->flags = HOLD_YIELDS | (is_once || stack_is_own(hold->address) ? HOLD_UNORDERED : 0);
    }
    return NULL;
}

static inline bool makes_edges(const struct checked_thread *thread, const struct hold *taken)
{
    return own_hold_count(thread) && !taken->mode.may_fail && !(taken->flags & HOLD_UNORDERED);
}

/*
 * Returns whether the thread takes the lock again. A hold that the call has proved to be over is
 * dropped: the lock was made anew where we did not see it.
 */
static bool is_relock(struct checked_thread *thread, const struct hold *taken)
{
    if (taken->mode.kind == KIND_MUTEX && mutex_type(taken->address) == PTHREAD_MUTEX_RECURSIVE)
        return mutex_is_held_twice(taken->address);

    struct hold *held = own_hold_count(thread) > MAX_ORDERED_HOLDS
                            ? NULL
                            : holds_find(thread, taken->address, taken->mode);
    if (held && !taken->mode.reads && (taken->mode.kind != KIND_MUTEX || glibc.mutex)) {
        holds_remove(thread, held);
        return false;
    }
    if (held && held->mode.reads && (taken->flags & HOLD_YIELDS))
        report_reread(thread, held, taken);
    return held != NULL;
}

static void note_order(struct checked_thread *thread, struct hold *taken)
{
    if (own_hold_count(thread) <= MAX_ORDERED_HOLDS)
        holds_purge(thread, 0, KIND_COUNT);

    const struct order_result result = is_relock(thread, taken)
                                           ? (struct order_result){0}
                                           : order_note(own_holds(thread), own_hold_count(thread),
                                                        taken, &thread->who, report_cycle);
    if (result.closed_cycle)
        taken->flags |= HOLD_INVERTED;
    if (result.limit)
        report_limit(result.limit);
    chain_remember(chain_of(thread, taken));
}

/* Whoever takes a once, or a lock that a vanished thread held, shows that the last hold is over. */
static struct known_object *identify(const struct hold *hold, uint64_t *stamp)
{
    const unsigned barring = TAG_ABANDONED_WRITING | (hold->mode.reads ? 0 : TAG_ABANDONED_READING);
    struct known_object *object = object_get(hold->address, tag_of(hold->mode), stamp);

    if (!object || (hold->mode.kind != KIND_ONCE &&
                    !(atomic_load_explicit(&object->tag, memory_order_relaxed) & barring)))
        return object;
    object_forget(object, object_serial(object));
    return object_get(hold->address, tag_of(hold->mode), stamp);
}

static inline bool recognize(struct hold *hold, const uint64_t *stamp)
{
    hold->object =
        hold->mode.kind == KIND_ONCE ? NULL : object_peek(hold->address, tag_of(hold->mode));
    hold->serial = hold->object ? object_serial(hold->object) : 0;
    return hold->serial && (!stamp || __atomic_load_n(stamp, __ATOMIC_RELAXED) == hold->serial);
}

/*
 * With thousands of locks, to read a lock's record is a cache miss, which was a twentieth of
 * memcached's time. A mutex that needs no new edge can go by its stamp, and leave the record for
 * later.
 */
static inline bool trusts_stamp(const struct checked_thread *thread, struct hold *hold,
                                const uint64_t *stamp)
{
    if (!stamp || hold->mode.kind != KIND_MUTEX || own_hold_count(thread) >= FEW_HOLDS)
        return false;
    hold->object = NULL;
    hold->serial = __atomic_load_n(stamp, __ATOMIC_RELAXED);
    return stamp_is_current(hold->serial, hold->address) &&
           (!makes_edges(thread, hold) || chain_is_known(chain_of(thread, hold)));
}

/* The hold is made in the habit, which a copy just after its stores would have to wait for. */
static bool take(struct checked_thread *thread, const volatile void *lock, struct lock_mode mode,
                 uintptr_t caller, const uintptr_t *slot)
{
    struct habit *habit = thread_find_habit(thread, slot, caller);
    struct hold *hold = &habit->hold;

    /* A lock that is taken here again is worth its record, which lets the habit be used. */
    const bool is_repeat = hold->address == lock;

    hold->address = lock;
    hold->mode = mode;
    hold->flags = 0;
    habit->is_usable = false;

    uint64_t *stamp = inspect(hold);
    if (is_repeat || !trusts_stamp(thread, hold, stamp)) {
        if (!recognize(hold, stamp))
            hold->serial = (hold->object = identify(hold, stamp)) ? object_serial(hold->object) : 0;
        if (!hold->serial)
            return false;
        if (makes_edges(thread, hold) && !chain_is_known(chain_of(thread, hold)))
            note_order(thread, hold);
    }
    if (!holds_add(thread, hold))
        return false;
    __builtin_prefetch((const void *)chain_line(thread->held_weight));
    habit->is_usable = stamp && mode.kind == KIND_MUTEX && hold->object;
    habit->held_weight = thread->held_weight - hold_weight(hold);
    return true;
}

static __attribute__((noinline)) int take_slowly(const volatile void *lock, struct lock_mode mode,
                                                 uintptr_t caller, const uintptr_t *slot)
{
    struct checked_thread *thread = this_thread;
    struct guard guard;
    bool noted = false;

    if (guard_enter(&guard)) {
        thread = thread ? thread : thread_register();
        noted = thread && take(thread, lock, mode, caller, slot);
        if (thread && !noted)
            report_limit(CAUSE_MEMORY);
        guard_leave(&guard);
    }
    if (!noted && mode.reads)
        has_missed_read = true;
    return 0;
}

/* The same mutex, at the same site and under the same holds, as in a loop. */
static inline bool take_by_habit(struct checked_thread *thread, const volatile void *lock,
                                 struct lock_mode mode, uintptr_t caller, const uintptr_t *slot)
{
    const struct habit *habit = thread_habit(thread, slot, caller);

    if (habit->hold.address != lock || !habit->is_usable ||
        memcmp(&habit->hold.mode, &mode, sizeof mode) != 0 ||
        habit->held_weight != thread->held_weight ||
        __atomic_load_n(mutex_spare_word(lock), __ATOMIC_RELAXED) != habit->hold.serial ||
        object_serial(habit->hold.object) != habit->hold.serial ||
        own_hold_count(thread) >= FEW_HOLDS ||
        site_key_match(&habit->site_key, slot) != SITE_MATCHES)
        return false;
    holds_push(thread, &habit->hold);
    return true;
}

/* Every way out is a jump, so that the fast path saves few registers. */
static __attribute__((noinline)) int leave_and_take_slowly(const volatile void *lock,
                                                           struct lock_mode mode, uintptr_t caller,
                                                           const uintptr_t *slot)
{
    (void)guard_leave_briefly();
    return take_slowly(lock, mode, caller, slot);
}

__attribute__((noinline)) int event_takes(const volatile void *lock, struct lock_mode mode,
                                          uintptr_t caller)
{
    const uintptr_t *slot = return_slot((uintptr_t)__builtin_dwarf_cfa());
    struct checked_thread *thread = this_thread;

    if (!thread || !guard_enter_briefly())
        return take_slowly(lock, mode, caller, slot);
    if (SYNC_IMPL_LIKELY(take_by_habit(thread, lock, mode, caller, slot)))
        return guard_leave_briefly();
    return leave_and_take_slowly(lock, mode, caller, slot);
}

static __attribute__((noinline)) void give_up_slowly(const volatile void *lock,
                                                     struct lock_mode mode)
{
    struct guard guard;

    if (!guard_enter(&guard))
        return;

    struct checked_thread *thread = thread_register();
    struct hold *hold = thread ? holds_find(thread, lock, mode) : NULL;
    if (hold)
        holds_remove(thread, hold);
    else if (thread)
        judge_unlock(thread, lock, mode, false);
    guard_leave(&guard);
}

static inline bool give_up_newest(struct checked_thread *thread, const volatile void *lock,
                                  struct lock_mode mode)
{
    const size_t count = own_hold_count(thread);

    if (!count || !hold_is_on(&own_holds(thread)[count - 1], lock, mode))
        return false;
    thread->held_weight -= hold_weight(&own_holds(thread)[count - 1]);
    set_hold_count(thread, count - 1);
    return true;
}

void event_gives_up(const volatile void *lock, struct lock_mode mode)
{
    struct checked_thread *thread = this_thread;

    if (thread && guard_enter_briefly()) {
        const bool done = give_up_newest(thread, lock, mode);

        guard_leave_briefly();
        if (SYNC_IMPL_LIKELY(done))
            return;
    }
    give_up_slowly(lock, mode);
}

/* A lock that is only busy is the usual case, and object_peek() finds that. */
void event_fails(const volatile void *lock, struct lock_mode mode)
{
    struct guard guard;

    if (!guard_enter(&guard))
        return;
    if (!object_peek(lock, tag_of(mode)) && thread_register())
        judge_failure(this_thread, lock, mode, false);
    guard_leave(&guard);
}

void event_misuses(const volatile void *lock, struct lock_mode mode, bool relocks)
{
    struct guard guard;

    if (!guard_enter(&guard))
        return;
    if (thread_register()) {
        this_thread->has_misused = true;
        if (relocks)
            report_relock(this_thread, lock, mode, CAUSE_ABORTS);
        else
            judge_unlock(this_thread, lock, mode, true);
    }
    guard_leave(&guard);
}

void event_names(const struct object *object)
{
    struct guard guard;

    if (!guard_enter(&guard))
        return;

    struct known_object *known =
        object_get(object->address,
                   tag_of((struct lock_mode){(uint8_t)object->kind, .bit = object->bit}), NULL);
    if (known)
        object_set_name(known, object->name);
    guard_leave(&guard);
}
