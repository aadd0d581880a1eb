/*
 * The part of the rwlock that is inline: a reader that announces itself in a table, and does not
 * write the lock. The struct, the hash and the CLOSED bit are ABI.
 *
 * A thread reads in one lane, which is a cache line of entries, and a lock hashes to one entry of
 * each lane. The lock's word names the lanes that have read it since it was last written, so a
 * writer looks only at those. Unlike in BRAVO (Dice and Kogan, 2019), there is no bias to revoke.
 *
 *   reader                      writer
 *   claim the entry             close the word, and learn its lanes
 *   read the word               read their entries
 *
 * All four are sequentially consistent, so the reader sees the word closed or the writer sees the
 * entry. A reader whose lane is not named adds it to a word that is open, before it counts as in.
 */
#ifndef SYNC_IMPL_LANES_H
#define SYNC_IMPL_LANES_H

#include <sync/impl/slot.h>
#include <sync/impl/thread_local.h>

SYNC_IMPL_BEGIN

#define SYNC_IMPL_RWLOCK_CLOSED 0x2U
#define SYNC_IMPL_LANE_BITS 3

struct sync_impl_reader {
    uintptr_t *lane;   /* NULL until its first read. An entry is the address of a word, or 0 */
    uint32_t lane_bit; /* what names the lane in a word */
    const uint32_t *claims[1 << SYNC_IMPL_LANE_BITS]; /* this thread's entries, and else NULL */
};

SYNC_API extern SYNC_IMPL_THREAD_LOCAL struct sync_impl_reader sync_impl_this_reader;

/* These finish what the inline code began, and return whether the lock is held for reading. */
SYNC_API bool sync_impl_lane_find(uint32_t *word);
SYNC_API SYNC_IMPL_HOT bool sync_impl_lane_name(uint32_t *word, uint32_t state);

SYNC_IMPL_INLINE size_t sync_impl_lane_entry(const uint32_t *word)
{
    return sync_impl_hash(word, SYNC_IMPL_LANE_BITS);
}

SYNC_IMPL_INLINE bool sync_impl_lane_enter(uint32_t *word)
{
    struct sync_impl_reader *self = &SYNC_IMPL_MINE(sync_impl_this_reader);
    const size_t entry = sync_impl_lane_entry(word);
    uintptr_t unclaimed = 0;

    if (SYNC_IMPL_UNLIKELY(!self->lane || !SYNC_IMPL_CAS(&self->lane[entry], &unclaimed,
                                                         (uintptr_t)word, SEQ_CST, RELAXED)))
        return sync_impl_lane_find(word);
    self->claims[entry] = word;

    /* It also pairs with the release that opened the word. */
    const uint32_t state = SYNC_IMPL_LOAD(word, SEQ_CST);
    return SYNC_IMPL_LIKELY((state & (SYNC_IMPL_RWLOCK_CLOSED | self->lane_bit)) ==
                            self->lane_bit) ||
           sync_impl_lane_name(word, state);
}

SYNC_IMPL_INLINE bool sync_impl_lane_is_claimed(const uint32_t *word)
{
    return SYNC_IMPL_MINE(sync_impl_this_reader).claims[sync_impl_lane_entry(word)] == word;
}

SYNC_IMPL_INLINE void sync_impl_lane_withdraw(const uint32_t *word)
{
    struct sync_impl_reader *self = &SYNC_IMPL_MINE(sync_impl_this_reader);
    const size_t entry = sync_impl_lane_entry(word);

    self->claims[entry] = NULL;
    /* Pairs with a writer's read of the entry. */
    SYNC_IMPL_STORE(&self->lane[entry], 0, RELEASE);
}

SYNC_IMPL_END

#endif
