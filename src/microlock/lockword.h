/*
 * One description of a micro-lock, a mutex or a bit lock, so that they share their slow paths. A
 * micro-lock is bit 0 of a byte whose other bits belong to libsync. A mutex is the same in a wider
 * word, unless it is biased (bias.h). A bit lock is any bit of a word whose other bits belong to
 * the program.
 *
 *   bit of a micro-lock   set by                                   cleared by
 *   HELD                  whoever locks                            the owner's unlock
 *   MARK                  a spinning waiter, to detect activity    any lock, attempt or unlock
 *   RECORDED              a checked owner, once it is on record    any inline attempt, or unlock
 */
#ifndef SYNC_MICROLOCK_LOCKWORD_H
#define SYNC_MICROLOCK_LOCKWORD_H

#include <sync/bitlock.h>
#include <sync/microlock.h>
#include <sync/mutex.h>
#include <sync/parkinglot.h>

#include "microlock/bias.h"

#define SYNC_MICROLOCK_MARK 0x2U
#define SYNC_MICROLOCK_RECORDED 0x4U

_Static_assert(SYNC_MICROLOCK_MARK == SYNC_IMPL_MUTEX_MARK, "one spin loop reads both");

struct sync_lockword {
    sync_bitlock_ref_t bit;
    uint8_t *byte;        /* the same word if it is a micro-lock, and otherwise NULL */
    sync_impl_u64 *mutex; /* the same word if it is a mutex, and otherwise NULL */
    uint32_t kind;        /* of its queue */
    /*
     * The rest are for an rwlock, whose owner bit can also be set on behalf of a thread that is
     * still waiting. That is called a claim: see primitives/rwword.h.
     */
    uint16_t extra_bits; /* to be set in the same step as the lock bit */
    uint16_t pending;    /* the bit that marks a claim */
    /* Waits for a claim to end, and revokes one that is overdue. False at once if there is none. */
    bool (*await_claim)(const struct sync_lockword *lock, int64_t deadline);
};

static inline struct sync_lockword sync_lockword_of_byte(const sync_microlock_t *lock)
{
    uint8_t *byte = (uint8_t *)&lock->impl_state;

    return (struct sync_lockword){
        .bit = SYNC_BITLOCK(byte, 0), .byte = byte, .kind = SYNC_PARK_KIND_MICROLOCK};
}

static inline struct sync_lockword sync_lockword_of_mutex(const sync_mutex_t *mutex)
{
    sync_impl_u64 *word = (sync_impl_u64 *)&mutex->impl_state;

    return (struct sync_lockword){
        .bit = SYNC_BITLOCK(word, 0), .mutex = word, .kind = SYNC_PARK_KIND_MUTEX};
}

static inline struct sync_lockword sync_lockword_of_bit(sync_bitlock_ref_t lock)
{
    return (struct sync_lockword){.bit = lock, .kind = SYNC_PARK_KIND_BITLOCK + lock.bit};
}

static inline sync_park_key_t sync_lockword_key(const struct sync_lockword *lock)
{
    return sync_park_key(lock->bit.word, lock->kind);
}

static inline uint64_t sync_lockword_read(const struct sync_lockword *lock)
{
    return sync_impl_load_relaxed(lock->bit.word, lock->bit.size);
}

static inline bool sync_lockword_shows_held(const struct sync_lockword *lock, uint64_t value)
{
    if (lock->mutex && (value & SYNC_IMPL_MUTEX_BIASED))
        return sync_bias_holds(lock->mutex, value) != 0;
    return (value & sync_impl_bitlock_mask(lock->bit)) != 0;
}

static inline bool sync_lockword_can_be_marked(const struct sync_lockword *lock)
{
    return lock->byte || lock->mutex;
}

static inline void sync_lockword_mark(const struct sync_lockword *lock)
{
    if (lock->byte)
        (void)SYNC_IMPL_FETCH_OR(lock->byte, SYNC_MICROLOCK_MARK, RELAXED);
    else
        (void)SYNC_IMPL_FETCH_OR(lock->mutex, SYNC_IMPL_MUTEX_MARK, RELAXED);
}

static inline bool sync_lockword_is_held(const struct sync_lockword *lock)
{
    return sync_lockword_shows_held(lock, sync_lockword_read(lock));
}

/* Takes the lock, last read as `seen`. It fails only if the lock is held. */
bool sync_lockword_take(const struct sync_lockword *lock, uint64_t seen);

static inline bool sync_lockword_try(const struct sync_lockword *lock)
{
    return sync_lockword_take(lock, sync_lockword_read(lock));
}

/* By a thread that gets the lock from an offer, and so not through sync_lockword_take(). */
static inline void sync_lockword_set_extra_bits(const struct sync_lockword *lock)
{
    /* Pairs with the acquire of the rwlock's next holder. The offer need not have written the word.
     */
    if (lock->extra_bits)
        (void)SYNC_IMPL_FETCH_OR((uint32_t *)lock->bit.word, lock->extra_bits, RELEASE);
}

/* Frees the lock, and changes other bits of a bit lock. Its memory may be freed straight after. */
static inline void sync_lockword_release(const struct sync_lockword *lock, uint64_t clear,
                                         uint64_t set)
{
    /* Pairs with the acquire in sync_lockword_take(), or in the inline code. */
    if (lock->byte)
        SYNC_IMPL_STORE(lock->byte, 0, RELEASE);
    else if (lock->mutex)
        SYNC_IMPL_STORE(lock->mutex, 0, RELEASE);
    else
        sync_impl_bitlock_update(lock->bit, clear | sync_impl_bitlock_mask(lock->bit), set);
}

#endif
