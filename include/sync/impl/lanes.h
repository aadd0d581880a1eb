/*
 * The part of the rwlock that is inline: a reader that announces itself in a table, and does not
 * write the lock. The table, the hashes and the bits of the word that appear here are ABI.
 *
 * A thread reads in one lane, which is a row of entries, and a lock hashes to one entry of each
 * lane. The lock's word names the lanes that have read it since it was last written, so a writer
 * looks only at those. Unlike in BRAVO (Dice and Kogan, 2019), there is no bias to revoke.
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
#include <sync/impl/thread.h>

SYNC_IMPL_BEGIN

#define SYNC_IMPL_RWLOCK_CLOSED 0x2U
#define SYNC_IMPL_LANE_COUNT 12
#define SYNC_IMPL_LANE_BITS 3
#define SYNC_IMPL_LANE_MAP_BITS 10

/* A lane goes by its offset in the table, in words. Scaling a number costs a read 0.6 ns. */
#define SYNC_IMPL_LANE_STRIDE (2U << SYNC_IMPL_LANE_BITS)

/* A reader claims `word`, then fills in `thread`, and clears them in reverse. */
struct sync_impl_lane_entry {
    uintptr_t word;
    uintptr_t thread;
};

struct __attribute__((aligned(128))) sync_impl_lane_table {
    /* Lane 0 is never claimed. */
    struct sync_impl_lane_entry entries[1 + SYNC_IMPL_LANE_COUNT][1 << SYNC_IMPL_LANE_BITS];
    /* The lane of the threads with each hash. A 0 sends them to the library. */
    uint8_t map[1 << SYNC_IMPL_LANE_MAP_BITS];
};

SYNC_API extern struct sync_impl_lane_table sync_impl_lanes;

/* As for sync_impl_slots. */
#if defined(__PIE__) && !defined(SYNC_IMPL_BUILD_STATIC)
#pragma weak sync_impl_lanes
#endif

/* These finish what the inline code began, and return whether the lock is held for reading. */
SYNC_API bool sync_impl_lane_find(uint32_t *word);
SYNC_API SYNC_IMPL_HOT bool sync_impl_lane_name(uint32_t *word, uint32_t state, unsigned lane);

SYNC_IMPL_INLINE uint8_t *sync_impl_lane_choice(void)
{
    return &sync_impl_lanes.map[SYNC_IMPL_THREAD_HASH(SYNC_IMPL_LANE_MAP_BITS)];
}

/* The bit that names a lane in a word. */
SYNC_IMPL_INLINE uint32_t sync_impl_lane_bit(unsigned lane)
{
    return 0x8U << (lane / SYNC_IMPL_LANE_STRIDE);
}

SYNC_IMPL_INLINE struct sync_impl_lane_entry *sync_impl_lane_entry_of(const uint32_t *word,
                                                                      unsigned lane)
{
    char *in_lane_0 = (char *)&sync_impl_lanes + sync_impl_hash(word, SYNC_IMPL_LANE_BITS) *
                                                     sizeof(struct sync_impl_lane_entry);

    return (struct sync_impl_lane_entry *)(void *)(in_lane_0 + lane * sizeof(uintptr_t));
}

SYNC_IMPL_INLINE bool sync_impl_lane_claim(const uint32_t *word, unsigned lane)
{
    struct sync_impl_lane_entry *entry = sync_impl_lane_entry_of(word, lane);
    uintptr_t unclaimed = 0;

    if (!SYNC_IMPL_CAS(&entry->word, &unclaimed, (uintptr_t)word, SEQ_CST, RELAXED))
        return false;
    SYNC_IMPL_STORE(&entry->thread, SYNC_IMPL_THREAD_ID(), RELAXED);
    return true;
}

/* After a claim. Returns whether the lock is held for reading. If not, the claim is withdrawn. */
SYNC_IMPL_INLINE bool sync_impl_lane_confirm(uint32_t *word, unsigned lane)
{
    /* It also pairs with the release that opened the word. */
    const uint32_t state = SYNC_IMPL_LOAD(word, SEQ_CST);
    const uint32_t bit = sync_impl_lane_bit(lane);

    return SYNC_IMPL_LIKELY((state & (SYNC_IMPL_RWLOCK_CLOSED | bit)) == bit) ||
           sync_impl_lane_name(word, state, lane);
}

SYNC_IMPL_INLINE bool sync_impl_lane_enter(uint32_t *word)
{
    const unsigned lane = SYNC_IMPL_LOAD(sync_impl_lane_choice(), RELAXED);

    if (SYNC_IMPL_UNLIKELY(!lane || !sync_impl_lane_claim(word, lane)))
        return sync_impl_lane_find(word);
    return sync_impl_lane_confirm(word, lane);
}

SYNC_IMPL_INLINE bool sync_impl_lane_is_claimed_by_caller(const uint32_t *word, unsigned lane)
{
    const struct sync_impl_lane_entry *entry = sync_impl_lane_entry_of(word, lane);

    return SYNC_IMPL_LOAD(&entry->thread, RELAXED) == SYNC_IMPL_THREAD_ID() &&
           SYNC_IMPL_LOAD(&entry->word, RELAXED) == (uintptr_t)word;
}

SYNC_IMPL_INLINE void sync_impl_lane_withdraw(const uint32_t *word, unsigned lane)
{
    struct sync_impl_lane_entry *entry = sync_impl_lane_entry_of(word, lane);

    SYNC_IMPL_STORE(&entry->thread, 0, RELAXED);
    /* Pairs with a writer's read of the entry, and with the next claim of it. */
    SYNC_IMPL_STORE(&entry->word, 0, RELEASE);
}

SYNC_IMPL_END

#endif
