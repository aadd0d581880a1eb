/*
 * The calls behind -DSYNC_CHECKED. They abort only on what they know, so that unchecked files can
 * share a lock with checked ones:
 *
 *   - Locked unchecked: there is no record, and the owner is unknown.
 *   - Locked checked, unlocked unchecked: locking pins the slot, so that even an inline unlock
 *     calls the library, which drops the record.
 *   - Discarded while held, and the memory reused: the record is stale. A micro-lock's record
 *     counts only while the byte says RECORDED. A bit lock has no such bit, so its contract
 *     rules this out.
 */
#include "microlock/checked.h"

#include <sync/impl/checker.h>

#include "copies/forward.h"
#include "microlock/acquire.h"
#include "microlock/handoff.h"
#include "microlock/owners.h"
#include "parkinglot/slot.h"
#include "wait/names.h"

static _Noreturn void misuse(const struct sync_lockword *lock, const char *operation,
                             const char *problem)
{
    const bool is_bit_lock = lock->kind >= SYNC_PARK_KIND_BITLOCK;

    sync_misuse(operation, lock->bit.word, is_bit_lock ? (int)lock->bit.bit : -1, problem);
}

static struct sync_lockword checked_bit(sync_bitlock_ref_t bit, const char *operation)
{
    const struct sync_lockword lock = sync_lockword_of_bit(bit);

    if (bit.size != 1 && bit.size != 2 && bit.size != 4 && bit.size != 8)
        misuse(&lock, operation, "the word's size is not 1, 2, 4 or 8");
    if (bit.bit >= 8 * bit.size)
        misuse(&lock, operation, "the bit is outside the word");
    if ((uintptr_t)bit.word % bit.size != 0)
        misuse(&lock, operation, "the word is not aligned to its size");
    return lock;
}

enum sync_owner sync_checked_owner(const struct sync_lockword *lock)
{
    /* Pairs with the release in sync_checked_record(), so the entry that we find is not stale. */
    if (lock->byte && !(SYNC_IMPL_LOAD(lock->byte, ACQUIRE) & SYNC_MICROLOCK_RECORDED))
        return SYNC_OWNER_UNKNOWN;
    return sync_owners_find(sync_lockword_key(lock));
}

void sync_checked_record(const struct sync_lockword *lock)
{
    sync_slot_pin(sync_slot_of(lock->bit.word));
    /* Pairs with the acquire in sync_checked_owner(). */
    if (sync_owners_record(sync_lockword_key(lock)) && lock->byte)
        (void)SYNC_IMPL_FETCH_OR(lock->byte, SYNC_MICROLOCK_RECORDED, RELEASE);
}

static void tell_checker(const struct sync_lockword *lock, enum sync_impl_step step)
{
    sync_impl_checker_tell(lock->bit.word, lock->kind, step);
}

static bool try_lock(struct sync_lockword lock)
{
    if (!sync_lockword_try(&lock) && !sync_lock_reclaim(&lock))
        return false;
    sync_checked_record(&lock);
    tell_checker(&lock, SYNC_IMPL_TOOK_BY_TRYING);
    return true;
}

static bool lock_until(struct sync_lockword lock, sync_deadline_t deadline, const char *operation)
{
    if (!sync_lockword_try(&lock)) {
        if (sync_checked_owner(&lock) == SYNC_OWNER_CALLER) {
            tell_checker(&lock, SYNC_IMPL_RELOCKS);
            misuse(&lock, operation, "this thread already holds the lock");
        }
        if (!sync_lock_acquire(&lock, deadline.nanoseconds))
            return false;
    }
    sync_checked_record(&lock);
    tell_checker(&lock, SYNC_IMPL_TOOK_UNLESS(deadline.nanoseconds != SYNC_NEVER));
    return true;
}

static void check_held(struct sync_lockword lock, const char *operation)
{
    const bool locked = sync_bitlock_is_locked(lock.bit);

    if (locked && sync_checked_owner(&lock) != SYNC_OWNER_OTHER)
        return;
    tell_checker(&lock, SYNC_IMPL_DOES_NOT_HOLD);
    misuse(&lock, operation, locked ? "another thread holds the lock" : "the lock is not held");
}

bool sync_impl_microlock_checked_try(sync_microlock_t *lock)
{
    SYNC_FORWARD(sync_impl_microlock_checked_try(lock));
    return try_lock(sync_lockword_of_byte(lock));
}

bool sync_impl_microlock_checked_lock(sync_microlock_t *lock, sync_deadline_t deadline,
                                      const char *operation)
{
    SYNC_FORWARD(sync_impl_microlock_checked_lock(lock, deadline, operation));
    return lock_until(sync_lockword_of_byte(lock), deadline, operation);
}

void sync_impl_microlock_check_held(const sync_microlock_t *lock, const char *operation)
{
    SYNC_FORWARD_VOID(sync_impl_microlock_check_held(lock, operation));
    check_held(sync_lockword_of_byte(lock), operation);
}

bool sync_impl_bitlock_checked_try(sync_bitlock_ref_t lock)
{
    SYNC_FORWARD(sync_impl_bitlock_checked_try(lock));
    return try_lock(checked_bit(lock, "sync_bitlock_trylock"));
}

bool sync_impl_bitlock_checked_lock(sync_bitlock_ref_t lock, sync_deadline_t deadline,
                                    const char *operation)
{
    SYNC_FORWARD(sync_impl_bitlock_checked_lock(lock, deadline, operation));
    return lock_until(checked_bit(lock, operation), deadline, operation);
}

void sync_impl_bitlock_check_held(sync_bitlock_ref_t lock, const char *operation)
{
    SYNC_FORWARD_VOID(sync_impl_bitlock_check_held(lock, operation));
    check_held(checked_bit(lock, operation), operation);
}
