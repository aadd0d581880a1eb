/*
 * A reader-writer lock in four bytes, with an upgradable mode.
 *
 *     static sync_rwlock_t lock;                      // zero is ready; nothing to destroy
 *
 *     sync_rwlock_upgradable_lock(&lock);             // look, beside other readers
 *     if (find(key)) {
 *         sync_rwlock_upgradable_unlock(&lock);
 *     } else {
 *         sync_rwlock_upgrade(&lock);                 // no writer gets in between
 *         insert(key);
 *         sync_rwlock_write_unlock(&lock);
 *     }
 *
 * Who blocks whom
 *
 *     held, or wanted by         read      upgradable    write
 *     a reader                   -         -             waits
 *     the upgradable holder      -         waits         waits
 *     a writer                   waits     waits         waits
 *
 *   - A writer, or an upgrade, that is waiting only for readers to leave already blocks new ones.
 *     So a second read lock deadlocks if a writer comes between the two.
 *   - A recursive read lock does not: it gets in whenever any thread holds the lock for reading.
 *     Such readers can therefore starve a writer, if their holds always overlap.
 *   - Writers and upgradable holders queue together, with a mutex's fairness (sync/microlock.h).
 *     While they wait behind an upgradable holder, they do not block readers.
 *   - If a reader has waited for a millisecond, and has been woken only to find a writer there
 *     again, the next write unlock keeps writers out until that reader has had time to wake.
 *   - A thread that sleeps, or has been woken, holds nothing. If it does not run when the lock is
 *     offered to it, the others go ahead without it.
 *
 * Contract
 *   - In every mode, only the thread that locked may unlock.
 *   - A trylock can also fail because a conflicting call is under way in another thread. But a
 *     recursive one does not fail for a thread that holds the lock for reading.
 *   - At least 65,535 read holds fit at once. Past the limit, trylock fails and the others abort.
 *     With fibers (sync/parker.h), a read lock that is not recursive waits instead.
 *   - The last user may free the lock while another is still inside its unlock call.
 *   - No call allocates, changes errno, is a cancellation point or is async-signal-safe.
 *   - In a file built with -DSYNC_CHECKED, misuse aborts with a message. There, as with a bit lock,
 *     end a write or upgradable hold before you free or overwrite the lock.
 */
#ifndef SYNC_RWLOCK_H
#define SYNC_RWLOCK_H

#include <sync/annotations.h>
#include <sync/deadline.h>
#include <sync/impl/checker.h>
#include <sync/impl/reader_shards.h>
#include <sync/impl/tsan.h>

SYNC_IMPL_BEGIN

typedef struct SYNC_CAPABILITY("rwlock") sync_rwlock {
    uint32_t impl_state;
} sync_rwlock_t;

/* clang-format off */
#define SYNC_RWLOCK_INIT {0}
/* clang-format on */

/* What a checked call requires of its caller. */
enum sync_impl_rwlock_rule {
    SYNC_IMPL_RWLOCK_MAY_READ,
    SYNC_IMPL_RWLOCK_MAY_READ_AGAIN,
    SYNC_IMPL_RWLOCK_MAY_OWN,
    SYNC_IMPL_RWLOCK_MAY_UPGRADE,
    SYNC_IMPL_RWLOCK_HOLDS_READ,
    SYNC_IMPL_RWLOCK_HOLDS_UPGRADABLE,
    SYNC_IMPL_RWLOCK_HOLDS_WRITE,
    SYNC_IMPL_RWLOCK_HOLDS_ANY
};

SYNC_API SYNC_IMPL_HOT bool sync_impl_rwlock_read_try(sync_rwlock_t *lock);
SYNC_API bool sync_impl_rwlock_read_wait(sync_rwlock_t *lock, sync_deadline_t deadline);
SYNC_API bool sync_impl_rwlock_read_recursive_try(sync_rwlock_t *lock);
SYNC_API bool sync_impl_rwlock_read_recursive_wait(sync_rwlock_t *lock, sync_deadline_t deadline);
SYNC_API void sync_impl_rwlock_read_release(sync_rwlock_t *lock);
SYNC_API SYNC_IMPL_HOT void sync_impl_rwlock_read_wake(const sync_rwlock_t *released);
SYNC_API SYNC_IMPL_HOT bool sync_impl_rwlock_write_try(sync_rwlock_t *lock);
SYNC_API bool sync_impl_rwlock_write_wait(sync_rwlock_t *lock, sync_deadline_t deadline);
SYNC_API SYNC_IMPL_HOT void sync_impl_rwlock_write_release(sync_rwlock_t *lock);
SYNC_API bool sync_impl_rwlock_upgradable_try(sync_rwlock_t *lock);
SYNC_API bool sync_impl_rwlock_upgradable_wait(sync_rwlock_t *lock, sync_deadline_t deadline);
SYNC_API void sync_impl_rwlock_upgradable_release(sync_rwlock_t *lock);
SYNC_API bool sync_impl_rwlock_upgrade_try(sync_rwlock_t *lock);
SYNC_API bool sync_impl_rwlock_upgrade_wait(sync_rwlock_t *lock, sync_deadline_t deadline);
SYNC_API bool sync_impl_rwlock_reclaim(sync_rwlock_t *lock);
SYNC_API void sync_impl_rwlock_downgrade(sync_rwlock_t *lock);
SYNC_API void sync_impl_rwlock_check(const sync_rwlock_t *lock, enum sync_impl_rwlock_rule rule,
                                     const char *operation);
SYNC_API void sync_impl_rwlock_record(sync_rwlock_t *lock);

#define SYNC_IMPL_RWLOCK_CHECK(lock, rule) \
    SYNC_IMPL_IF_CHECKED(sync_impl_rwlock_check(lock, SYNC_IMPL_RWLOCK_##rule, __func__))

/*
 * Each of these implements one mode's lock, trylock and lock_until. A NULL deadline means trylock.
 */

SYNC_IMPL_INLINE bool sync_impl_rwlock_read(sync_rwlock_t *lock, const sync_deadline_t *deadline,
                                            bool may_fail)
{
    SYNC_IMPL_TSAN_PRE_READ_LOCK(lock, may_fail);
    const bool taken = deadline ? sync_impl_shard_enter(&lock->impl_state) ||
                                      sync_impl_rwlock_read_wait(lock, *deadline)
                                : sync_impl_rwlock_read_try(lock);
    if (taken)
        SYNC_IMPL_TELL(lock, RWLOCK_READ, SYNC_IMPL_TOOK_UNLESS(may_fail));
    SYNC_IMPL_TSAN_POST_READ_LOCK(lock, may_fail, taken);
    return taken;
}

/* It does not try the entry of a closed word, since to clear it again would wake the writer. */
SYNC_IMPL_INLINE bool
sync_impl_rwlock_read_recursive(sync_rwlock_t *lock, const sync_deadline_t *deadline, bool may_fail)
{
    SYNC_IMPL_TSAN_PRE_READ_LOCK(lock, may_fail);
    const bool taken = (SYNC_IMPL_LIKELY(!(SYNC_IMPL_LOAD(&lock->impl_state, RELAXED) &
                                           SYNC_IMPL_RWLOCK_CLOSED)) &&
                        sync_impl_shard_enter(&lock->impl_state)) ||
                       (deadline ? sync_impl_rwlock_read_recursive_wait(lock, *deadline)
                                 : sync_impl_rwlock_read_recursive_try(lock));
    /* Like a trylock, and unlike a plain read lock, it cannot deadlock with a waiting writer. */
    if (taken)
        SYNC_IMPL_TELL(lock, RWLOCK_READ, SYNC_IMPL_TOOK_BY_TRYING);
    SYNC_IMPL_TSAN_POST_READ_LOCK(lock, may_fail, taken);
    return taken;
}

SYNC_IMPL_INLINE bool sync_impl_rwlock_write(sync_rwlock_t *lock, const sync_deadline_t *deadline,
                                             bool may_fail)
{
    SYNC_IMPL_TSAN_PRE_LOCK(lock, may_fail);
    const bool taken =
        SYNC_IMPL_LIKELY(sync_impl_rwlock_write_try(lock)) ||
        (deadline ? sync_impl_rwlock_write_wait(lock, *deadline)
                  : sync_impl_rwlock_reclaim(lock) && sync_impl_rwlock_write_try(lock));
    if (taken) {
        SYNC_IMPL_IF_CHECKED(sync_impl_rwlock_record(lock));
        SYNC_IMPL_TELL(lock, RWLOCK_WRITE, SYNC_IMPL_TOOK_UNLESS(may_fail));
    }
    SYNC_IMPL_TSAN_POST_LOCK(lock, may_fail, taken);
    return taken;
}

/*
 * TSan sees this mode as a read lock. Annotations on the lock's second byte tell it that successive
 * upgradable holders are also ordered.
 */
SYNC_IMPL_INLINE bool sync_impl_rwlock_upgradable(sync_rwlock_t *lock,
                                                  const sync_deadline_t *deadline, bool may_fail)
{
    SYNC_IMPL_TSAN_PRE_READ_LOCK(lock, may_fail);
    const bool taken =
        SYNC_IMPL_LIKELY(sync_impl_rwlock_upgradable_try(lock)) ||
        (deadline ? sync_impl_rwlock_upgradable_wait(lock, *deadline)
                  : sync_impl_rwlock_reclaim(lock) && sync_impl_rwlock_upgradable_try(lock));
    SYNC_IMPL_TSAN_POST_READ_LOCK(lock, may_fail, taken);
    if (taken) {
        SYNC_IMPL_IF_CHECKED(sync_impl_rwlock_record(lock));
        SYNC_IMPL_TELL(lock, RWLOCK_WRITE, SYNC_IMPL_TOOK_UNLESS(may_fail));
        SYNC_IMPL_TSAN_ACQUIRE((char *)lock + 1);
    }
    return taken;
}

SYNC_IMPL_INLINE bool sync_impl_rwlock_upgrade(sync_rwlock_t *lock, const sync_deadline_t *deadline)
{
    if (!sync_impl_rwlock_upgrade_try(lock) &&
        !(deadline && sync_impl_rwlock_upgrade_wait(lock, *deadline)))
        return false;
    SYNC_IMPL_TSAN_READ_UNLOCK(lock);
    SYNC_IMPL_TSAN_PRE_LOCK(lock, true);
    SYNC_IMPL_TSAN_POST_LOCK(lock, true, true);
    return true;
}

/* An _until call returns false once the deadline has passed, but always tries once. */

SYNC_INLINE void sync_rwlock_read_lock(sync_rwlock_t *lock) SYNC_ACQUIRES_SHARED(lock)
    SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    const sync_deadline_t never = sync_deadline_never();

    SYNC_IMPL_RWLOCK_CHECK(lock, MAY_READ);
    (void)sync_impl_rwlock_read(lock, &never, false);
}

SYNC_INLINE SYNC_IMPL_MUST_USE bool sync_rwlock_read_trylock(sync_rwlock_t *lock)
    SYNC_TRY_ACQUIRES_SHARED(true, lock) SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    return sync_impl_rwlock_read(lock, NULL, true);
}

SYNC_INLINE SYNC_IMPL_MUST_USE bool sync_rwlock_read_lock_until(sync_rwlock_t *lock,
                                                                sync_deadline_t deadline)
    SYNC_TRY_ACQUIRES_SHARED(true, lock) SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    SYNC_IMPL_RWLOCK_CHECK(lock, MAY_READ);
    return sync_impl_rwlock_read(lock, &deadline, true);
}

/*
 * Read locks that a reader may take again. Each hold ends with sync_rwlock_read_unlock(). Clang's
 * analysis warns of a second hold only if it is taken in the same function.
 */

SYNC_INLINE void sync_rwlock_read_lock_recursive(sync_rwlock_t *lock) SYNC_ACQUIRES_SHARED(lock)
    SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    const sync_deadline_t never = sync_deadline_never();

    SYNC_IMPL_RWLOCK_CHECK(lock, MAY_READ_AGAIN);
    (void)sync_impl_rwlock_read_recursive(lock, &never, false);
}

SYNC_INLINE SYNC_IMPL_MUST_USE bool sync_rwlock_read_trylock_recursive(sync_rwlock_t *lock)
    SYNC_TRY_ACQUIRES_SHARED(true, lock) SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    return sync_impl_rwlock_read_recursive(lock, NULL, true);
}

SYNC_INLINE SYNC_IMPL_MUST_USE bool sync_rwlock_read_lock_recursive_until(sync_rwlock_t *lock,
                                                                          sync_deadline_t deadline)
    SYNC_TRY_ACQUIRES_SHARED(true, lock) SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    SYNC_IMPL_RWLOCK_CHECK(lock, MAY_READ_AGAIN);
    return sync_impl_rwlock_read_recursive(lock, &deadline, true);
}

SYNC_INLINE void sync_rwlock_read_unlock(sync_rwlock_t *lock) SYNC_RELEASES_SHARED(lock)
    SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    SYNC_IMPL_RWLOCK_CHECK(lock, HOLDS_READ);
    SYNC_IMPL_TELL(lock, RWLOCK_READ, SYNC_IMPL_GIVES_UP);
    SYNC_IMPL_TSAN_READ_UNLOCK(lock);

    const unsigned shard = SYNC_IMPL_LOAD(sync_impl_shard_choice(SYNC_IMPL_THREAD_ID()), RELAXED);
    if (SYNC_IMPL_UNLIKELY(
            sync_impl_may_be_task() ||
            !sync_impl_shard_is_held_by(&lock->impl_state, shard, SYNC_IMPL_THREAD_ID()))) {
        sync_impl_rwlock_read_release(lock);
        SYNC_IMPL_KEEP_FRAME();
        return;
    }
    sync_impl_shard_withdraw(&lock->impl_state, shard);
    if (!sync_impl_nobody_to_wake(lock))
        sync_impl_rwlock_read_wake(lock);
    SYNC_IMPL_KEEP_FRAME();
}

SYNC_INLINE void sync_rwlock_write_lock(sync_rwlock_t *lock) SYNC_ACQUIRES(lock)
    SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    const sync_deadline_t never = sync_deadline_never();

    SYNC_IMPL_RWLOCK_CHECK(lock, MAY_OWN);
    (void)sync_impl_rwlock_write(lock, &never, false);
}

SYNC_INLINE SYNC_IMPL_MUST_USE bool sync_rwlock_write_trylock(sync_rwlock_t *lock)
    SYNC_TRY_ACQUIRES(true, lock) SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    return sync_impl_rwlock_write(lock, NULL, true);
}

SYNC_INLINE SYNC_IMPL_MUST_USE bool sync_rwlock_write_lock_until(sync_rwlock_t *lock,
                                                                 sync_deadline_t deadline)
    SYNC_TRY_ACQUIRES(true, lock) SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    SYNC_IMPL_RWLOCK_CHECK(lock, MAY_OWN);
    return sync_impl_rwlock_write(lock, &deadline, true);
}

SYNC_INLINE void sync_rwlock_write_unlock(sync_rwlock_t *lock) SYNC_RELEASES(lock)
    SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    SYNC_IMPL_RWLOCK_CHECK(lock, HOLDS_WRITE);
    SYNC_IMPL_TSAN_UNLOCK(lock);
    sync_impl_rwlock_write_release(lock);
    SYNC_IMPL_KEEP_FRAME();
}

SYNC_INLINE void sync_rwlock_upgradable_lock(sync_rwlock_t *lock) SYNC_ACQUIRES_SHARED(lock)
    SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    const sync_deadline_t never = sync_deadline_never();

    SYNC_IMPL_RWLOCK_CHECK(lock, MAY_OWN);
    (void)sync_impl_rwlock_upgradable(lock, &never, false);
}

SYNC_INLINE SYNC_IMPL_MUST_USE bool sync_rwlock_upgradable_trylock(sync_rwlock_t *lock)
    SYNC_TRY_ACQUIRES_SHARED(true, lock) SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    return sync_impl_rwlock_upgradable(lock, NULL, true);
}

SYNC_INLINE SYNC_IMPL_MUST_USE bool sync_rwlock_upgradable_lock_until(sync_rwlock_t *lock,
                                                                      sync_deadline_t deadline)
    SYNC_TRY_ACQUIRES_SHARED(true, lock) SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    SYNC_IMPL_RWLOCK_CHECK(lock, MAY_OWN);
    return sync_impl_rwlock_upgradable(lock, &deadline, true);
}

SYNC_INLINE void sync_rwlock_upgradable_unlock(sync_rwlock_t *lock) SYNC_RELEASES_SHARED(lock)
    SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    SYNC_IMPL_RWLOCK_CHECK(lock, HOLDS_UPGRADABLE);
    SYNC_IMPL_TSAN_RELEASE((char *)lock + 1);
    SYNC_IMPL_TSAN_READ_UNLOCK(lock);
    sync_impl_rwlock_upgradable_release(lock);
    SYNC_IMPL_KEEP_FRAME();
}

/* Turns an upgradable hold into a write hold, once the readers have left. */
SYNC_INLINE void sync_rwlock_upgrade(sync_rwlock_t *lock) SYNC_RELEASES_SHARED(lock)
    SYNC_ACQUIRES(lock) SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    const sync_deadline_t never = sync_deadline_never();

    SYNC_IMPL_RWLOCK_CHECK(lock, MAY_UPGRADE);
    (void)sync_impl_rwlock_upgrade(lock, &never);
}

/* If these fail, the caller keeps its upgradable hold. Clang's analysis cannot express that. */

SYNC_INLINE SYNC_IMPL_MUST_USE bool sync_rwlock_tryupgrade(sync_rwlock_t *lock)
{
    SYNC_IMPL_RWLOCK_CHECK(lock, HOLDS_UPGRADABLE);
    return sync_impl_rwlock_upgrade(lock, NULL);
}

SYNC_INLINE SYNC_IMPL_MUST_USE bool sync_rwlock_upgrade_until(sync_rwlock_t *lock,
                                                              sync_deadline_t deadline)
{
    SYNC_IMPL_RWLOCK_CHECK(lock, MAY_UPGRADE);
    return sync_impl_rwlock_upgrade(lock, &deadline);
}

/* Turns a write hold into a read hold. It never waits, and no writer gets in between. */
SYNC_INLINE void sync_rwlock_downgrade(sync_rwlock_t *lock) SYNC_RELEASES(lock)
    SYNC_ACQUIRES_SHARED(lock) SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    SYNC_IMPL_RWLOCK_CHECK(lock, HOLDS_WRITE);
    SYNC_IMPL_TSAN_UNLOCK(lock);
    SYNC_IMPL_TSAN_PRE_READ_LOCK(lock, true);
    SYNC_IMPL_TSAN_POST_READ_LOCK(lock, true, true);
    sync_impl_rwlock_downgrade(lock);
    SYNC_IMPL_TELL(lock, RWLOCK_READ, SYNC_IMPL_TOOK_BY_TRYING);
}

/* With -DSYNC_CHECKED, these abort if the caller is known not to hold the lock in that way. */

SYNC_INLINE void sync_rwlock_assert_held(const sync_rwlock_t *lock) SYNC_ASSERTS_HELD_SHARED(lock)
{
    (void)lock;
    SYNC_IMPL_RWLOCK_CHECK(lock, HOLDS_ANY);
}

SYNC_INLINE void sync_rwlock_assert_write_held(const sync_rwlock_t *lock) SYNC_ASSERTS_HELD(lock)
{
    (void)lock;
    SYNC_IMPL_RWLOCK_CHECK(lock, HOLDS_WRITE);
}

SYNC_IMPL_END

#endif
