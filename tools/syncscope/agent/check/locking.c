/*
 * The checker's handlers for every lock and unlock, which are its hot path. An acquisition is
 * recorded in the first of these ways that applies:
 *
 *   1. Repeat the hold in the call-site cache, if nothing has changed (acquire_from_cache).
 *   2. Identify the mutex by its embedded serial, if it needs no new edge (use_embedded_serial).
 *   3. Look up the lock's record, and add its lock-order edges unless chains.h knows them.
 */
#include "agent/check/locking.h"

#include <string.h>

#include "agent/check/call_sites.h"
#include "agent/check/chains.h"
#include "agent/check/emit.h"
#include "agent/check/holds.h"
#include "agent/check/misuse.h"
#include "agent/check/objects.h"
#include "agent/check/order.h"
#include "agent/check/order_findings.h"
#include "agent/check/serial.h"
#include "agent/check/thread_lifecycle.h"
#include "agent/glibc.h"

static inline struct chain chain_of(const struct checked_thread *thread, const struct hold *taken)
{
    return (struct chain){thread->holds_hash, hold_hash(taken)};
}

/* Sets the hold's flags. Returns the word in which the lock's serial is embedded, or NULL. */
static inline uint64_t *read_attributes(struct hold *hold)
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
    } else if (kind_is_foreign(hold->mode.kind)) {
        hold->flags = HOLD_UNORDERED;
    } else if (hold->mode.kind != KIND_SPINLOCK) {
        /*
         * A libsync lock on the stack cannot be told from an earlier one at the same address, so it
         * is left out of the lock order.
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
 * Returns whether the thread already holds the lock. If the call could not have succeeded with that
 * hold, the lock was initialized again where no wrapper saw it, and the old hold is dropped.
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

/*
 * Acquiring a once, or a lock that is marked as abandoned, proves that the earlier hold is over.
 * The lock then gets a new record, which makes that hold invalid.
 */
static struct known_object *get_object(const struct hold *hold, uint64_t *embedded)
{
    const unsigned conflicting =
        TAG_ABANDONED_WRITING | (hold->mode.reads ? 0 : TAG_ABANDONED_READING);
    struct known_object *object = object_get(hold->address, tag_of(hold->mode), embedded);

    if (!object || (hold->mode.kind != KIND_ONCE &&
                    !(atomic_load_explicit(&object->tag, memory_order_relaxed) & conflicting)))
        return object;
    object_forget(object, object_serial(object));
    return object_get(hold->address, tag_of(hold->mode), embedded);
}

static inline bool peek_object(struct hold *hold, const uint64_t *embedded)
{
    hold->object =
        hold->mode.kind == KIND_ONCE ? NULL : object_peek(hold->address, tag_of(hold->mode));
    hold->serial = hold->object ? object_serial(hold->object) : 0;
    return hold->serial &&
           (!embedded || __atomic_load_n(embedded, __ATOMIC_RELAXED) == hold->serial);
}

/*
 * With thousands of locks, reading a lock's record is a cache miss, which cost memcached 5% of its
 * time. A mutex that needs no new edge is identified by its embedded serial, and its record is
 * looked up only if it is needed later.
 */
static inline bool use_embedded_serial(const struct checked_thread *thread, struct hold *hold,
                                       const uint64_t *embedded)
{
    if (!embedded || hold->mode.kind != KIND_MUTEX || own_hold_count(thread) >= FEW_HOLDS)
        return false;
    hold->object = NULL;
    hold->serial = __atomic_load_n(embedded, __ATOMIC_RELAXED);
    return embedded_serial_is_current(hold->serial, hold->address) &&
           (!makes_edges(thread, hold) || chain_is_known(chain_of(thread, hold)));
}

/*
 * Build the hold in the cache entry: copying it there just after its stores would stall store
 * forwarding. Returns false if there is no memory.
 */
static bool acquire(struct checked_thread *thread, const volatile void *lock, struct lock_mode mode,
                    uintptr_t caller, const uintptr_t *slot)
{
    struct call_site *entry = call_site_find(thread, slot, caller);
    struct hold *hold = &entry->hold;

    /* If this site acquires the same lock again, look up its record: the fast path needs it. */
    const bool is_repeat = hold->address == lock;

    hold->address = lock;
    hold->mode = mode;
    hold->flags = 0;
    entry->is_usable = false;

    uint64_t *embedded = read_attributes(hold);
    if (is_repeat || !use_embedded_serial(thread, hold, embedded)) {
        if (!peek_object(hold, embedded))
            hold->serial =
                (hold->object = get_object(hold, embedded)) ? object_serial(hold->object) : 0;
        if (!hold->serial)
            return false;
        if (makes_edges(thread, hold) && !chain_is_known(chain_of(thread, hold)))
            note_order(thread, hold);
    }
    if (!holds_add(thread, hold))
        return false;
    __builtin_prefetch((const void *)chain_line(thread->holds_hash));
    entry->is_usable = embedded && mode.kind == KIND_MUTEX && hold->object;
    entry->holds_hash = thread->holds_hash - hold_hash(hold);
    return true;
}

static __attribute__((noinline)) int acquire_slow(const volatile void *lock, struct lock_mode mode,
                                                  uintptr_t caller, const uintptr_t *slot)
{
    struct checked_thread *thread = this_thread;
    struct guard guard;
    bool recorded = false;

    if (guard_enter(&guard)) {
        thread = thread ? thread : thread_register();
        recorded = thread && acquire(thread, lock, mode, caller, slot);
        if (thread && !recorded)
            report_limit(CAUSE_MEMORY);
        guard_leave(&guard);
    }
    if (!recorded && mode.reads)
        has_missed_read = true;
    return 0;
}

/* Succeeds for the same mutex, at the same site and under the same holds, as in a loop. */
static inline bool acquire_from_cache(struct checked_thread *thread, const volatile void *lock,
                                      struct lock_mode mode, uintptr_t caller,
                                      const uintptr_t *slot)
{
    const struct call_site *entry = call_site_entry(thread, slot, caller);

    if (entry->hold.address != lock || !entry->is_usable ||
        memcmp(&entry->hold.mode, &mode, sizeof mode) != 0 ||
        entry->holds_hash != thread->holds_hash ||
        __atomic_load_n(mutex_spare_word(lock), __ATOMIC_RELAXED) != entry->hold.serial ||
        object_serial(entry->hold.object) != entry->hold.serial ||
        own_hold_count(thread) >= FEW_HOLDS ||
        site_key_match(&entry->site_key, slot) != SITE_MATCHES)
        return false;
    holds_push(thread, &entry->hold);
    return true;
}

/* Every exit from the fast path is a tail call, so that it has few registers to save. */
static __attribute__((noinline)) int leave_guard_and_acquire_slow(const volatile void *lock,
                                                                  struct lock_mode mode,
                                                                  uintptr_t caller,
                                                                  const uintptr_t *slot)
{
    (void)guard_leave_briefly();
    return acquire_slow(lock, mode, caller, slot);
}

__attribute__((noinline)) int locking_acquired(const volatile void *lock, struct lock_mode mode,
                                               uintptr_t caller)
{
    const uintptr_t *slot = return_slot((uintptr_t)__builtin_dwarf_cfa());
    struct checked_thread *thread = this_thread;

    if (!thread || !guard_enter_briefly())
        return acquire_slow(lock, mode, caller, slot);
    if (SYNC_IMPL_LIKELY(acquire_from_cache(thread, lock, mode, caller, slot)))
        return guard_leave_briefly();
    return leave_guard_and_acquire_slow(lock, mode, caller, slot);
}

static __attribute__((noinline)) void release_slow(const volatile void *lock, struct lock_mode mode)
{
    struct guard guard;

    if (!guard_enter(&guard))
        return;

    struct checked_thread *thread = thread_register();
    struct hold *hold = thread ? holds_find(thread, lock, mode) : NULL;
    if (hold)
        holds_remove(thread, hold);
    else if (thread)
        check_unlock_without_hold(thread, lock, mode, false);
    guard_leave(&guard);
}

static inline bool release_last_hold(struct checked_thread *thread, const volatile void *lock,
                                     struct lock_mode mode)
{
    const size_t count = own_hold_count(thread);

    if (!count || !hold_is_on(&own_holds(thread)[count - 1], lock, mode))
        return false;
    thread->holds_hash -= hold_hash(&own_holds(thread)[count - 1]);
    set_hold_count(thread, count - 1);
    return true;
}

void locking_releasing(const volatile void *lock, struct lock_mode mode)
{
    struct checked_thread *thread = this_thread;

    if (thread && guard_enter_briefly()) {
        const bool done = release_last_hold(thread, lock, mode);

        guard_leave_briefly();
        if (SYNC_IMPL_LIKELY(done))
            return;
    }
    release_slow(lock, mode);
}

/* Usually the lock is only busy. object_peek() misses a destroyed or abandoned one. */
void locking_failed(const volatile void *lock, struct lock_mode mode)
{
    struct guard guard;

    if (!guard_enter(&guard))
        return;
    if (!object_peek(lock, tag_of(mode)) && thread_register())
        check_failed_call(this_thread, lock, mode, false);
    guard_leave(&guard);
}

void locking_misused(const volatile void *lock, struct lock_mode mode, bool relocks)
{
    struct guard guard;

    if (!guard_enter(&guard))
        return;
    if (thread_register()) {
        this_thread->has_misused = true;
        if (relocks)
            report_relock(this_thread, lock, mode, CAUSE_ABORTS);
        else
            check_unlock_without_hold(this_thread, lock, mode, true);
    }
    guard_leave(&guard);
}

void locking_named(const struct object *object)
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
