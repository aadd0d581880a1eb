/*
 * The rwlock's inline read path. A reader announces itself in a global table, and so does not write
 * to the lock. The table, the hashes and the bits of the word that appear here are ABI.
 *
 * The table is divided into reader shards. A shard is a row of entries. Each thread uses one shard,
 * and each lock hashes to one entry in every shard. The shards form 12 groups, and a tier is one
 * shard of each group. A process on up to 12 CPUs uses only the first tier. The lock's word has a
 * bit for each group that has read it since it was last written, so a writer checks only those.
 * Unlike in BRAVO (Dice and Kogan, 2019), there is no bias to revoke.
 *
 *   reader                      writer
 *   occupy the entry            set CLOSED in the word, and learn its group bits
 *   read the word               read the entries of those groups
 *
 * All four steps are sequentially consistent, so the reader sees CLOSED or the writer sees the
 * entry. If the bit of a reader's group is clear, the reader must set it, while CLOSED is clear,
 * before it holds the lock.
 *
 * The writer's first step is the one that turns its claim into a hold. Other writes to the word are
 * weaker, so this relies on C++20's rule that the total order agrees with coherence.
 */
#ifndef SYNC_IMPL_READER_SHARDS_H
#define SYNC_IMPL_READER_SHARDS_H

#include <sync/impl/slot.h>
#include <sync/impl/thread.h>

SYNC_IMPL_BEGIN

#define SYNC_IMPL_RWLOCK_CLOSED 0x2U
#define SYNC_IMPL_SHARD_GROUPS 12
#define SYNC_IMPL_SHARD_TIERS 32
#define SYNC_IMPL_SHARD_BITS 3
#define SYNC_IMPL_SHARD_MAP_BITS 12

/*
 * A shard is identified by its offset in the table, in words, which is a multiple of this. Scaling
 * an index instead would add 0.6 ns to a read lock.
 */
#define SYNC_IMPL_SHARD_STRIDE (2U << SYNC_IMPL_SHARD_BITS)

/* A tier has 16 rows, so that a mask finds a shard's group. Rows 1 to 12 are its shards. */
#define SYNC_IMPL_TIER_ROWS 16
#define SYNC_IMPL_TIER_STRIDE (SYNC_IMPL_TIER_ROWS * SYNC_IMPL_SHARD_STRIDE)

/*
 * A reader occupies an entry by setting `word` to the lock's address, and sets `thread` once it
 * holds the lock. It clears them in the reverse order.
 */
struct sync_impl_shard_entry {
    uintptr_t word;
    uintptr_t thread;
};

struct __attribute__((aligned(128))) sync_impl_shard_table {
    /* Shard 0 stands for "none", and its entries are never occupied. */
    struct sync_impl_shard_entry entries[SYNC_IMPL_SHARD_TIERS * SYNC_IMPL_TIER_ROWS]
                                        [1 << SYNC_IMPL_SHARD_BITS];
    /* Maps a thread's hash to its shard. A 0 makes the thread take the slow path. */
    uint16_t map[1 << SYNC_IMPL_SHARD_MAP_BITS];
};

SYNC_API extern struct sync_impl_shard_table sync_impl_shards;

/* Avoids a copy relocation, as for sync_impl_slots in sync/impl/slot.h. */
#if defined(__ELF__) && defined(__PIE__) && !defined(SYNC_IMPL_BUILD_STATIC)
#pragma weak sync_impl_shards
#endif

/*
 * The slow paths. The first finds the caller a free entry, or else counts it in the word. The
 * second sets the group's bit in the word. Both return whether the caller now holds the lock for
 * reading.
 */
SYNC_API bool sync_impl_shard_find(uint32_t *word);
SYNC_API SYNC_IMPL_HOT bool sync_impl_shard_name(uint32_t *word, uint32_t state, unsigned shard);

/* Here and below, `caller` is the id of the calling thread, or of its task if it runs one. */
SYNC_IMPL_INLINE uint16_t *sync_impl_shard_choice(uintptr_t caller)
{
    return &sync_impl_shards.map[sync_impl_hash((const void *)caller, SYNC_IMPL_SHARD_MAP_BITS)];
}

/* The acquire pairs with the releases in rwlock_shards.c, in a thread that has the same hash. */
SYNC_IMPL_INLINE unsigned sync_impl_shard_of(uintptr_t caller)
{
    return SYNC_IMPL_LOAD(sync_impl_shard_choice(caller), ACQUIRE);
}

/* The bit of the shard's group in a lock's word. */
SYNC_IMPL_INLINE uint32_t sync_impl_shard_bit(unsigned shard)
{
    return 0x8U << (shard % SYNC_IMPL_TIER_STRIDE / SYNC_IMPL_SHARD_STRIDE);
}

SYNC_IMPL_INLINE struct sync_impl_shard_entry *sync_impl_shard_entry_of(const uint32_t *word,
                                                                        unsigned shard)
{
    char *in_shard_0 = (char *)&sync_impl_shards + sync_impl_hash(word, SYNC_IMPL_SHARD_BITS) *
                                                       sizeof(struct sync_impl_shard_entry);

    return (struct sync_impl_shard_entry *)(void *)(in_shard_0 + shard * sizeof(uintptr_t));
}

SYNC_IMPL_INLINE bool sync_impl_shard_occupy(const uint32_t *word, unsigned shard)
{
    struct sync_impl_shard_entry *entry = sync_impl_shard_entry_of(word, shard);
    uintptr_t empty = 0;

    return SYNC_IMPL_CAS(&entry->word, &empty, (uintptr_t)word, SEQ_CST, RELAXED);
}

SYNC_IMPL_INLINE void sync_impl_shard_hold(const uint32_t *word, unsigned shard, uintptr_t caller)
{
    /* The release matters only to libsync-pthread.so, in which any thread may unlock. */
    SYNC_IMPL_STORE(&sync_impl_shard_entry_of(word, shard)->thread, caller, RELEASE);
}

/*
 * Call it after occupying an entry. Returns whether the caller now holds the lock for reading. If
 * it does not hold it through that entry, the entry has been cleared.
 */
SYNC_IMPL_INLINE bool sync_impl_shard_confirm(uint32_t *word, unsigned shard, uintptr_t caller)
{
    /* It also pairs with the release that cleared CLOSED. */
    const uint32_t state = SYNC_IMPL_LOAD(word, SEQ_CST);
    const uint32_t bit = sync_impl_shard_bit(shard);

    if (SYNC_IMPL_UNLIKELY((state & (SYNC_IMPL_RWLOCK_CLOSED | bit)) != bit))
        return sync_impl_shard_name(word, state, shard);
    sync_impl_shard_hold(word, shard, caller);
    return true;
}

SYNC_IMPL_INLINE bool sync_impl_shard_enter(uint32_t *word)
{
    const unsigned shard = sync_impl_shard_of(SYNC_IMPL_THREAD_ID());

    if (SYNC_IMPL_UNLIKELY(sync_impl_may_be_task() || !shard ||
                           !sync_impl_shard_occupy(word, shard)))
        return sync_impl_shard_find(word);
    return sync_impl_shard_confirm(word, shard, SYNC_IMPL_THREAD_ID());
}

SYNC_IMPL_INLINE bool sync_impl_shard_is_held_by(const uint32_t *word, unsigned shard,
                                                 uintptr_t caller)
{
    const struct sync_impl_shard_entry *entry = sync_impl_shard_entry_of(word, shard);

    return SYNC_IMPL_LOAD(&entry->thread, RELAXED) == caller &&
           SYNC_IMPL_LOAD(&entry->word, RELAXED) == (uintptr_t)word;
}

SYNC_IMPL_INLINE void sync_impl_shard_withdraw(const uint32_t *word, unsigned shard)
{
    struct sync_impl_shard_entry *entry = sync_impl_shard_entry_of(word, shard);

    SYNC_IMPL_STORE(&entry->thread, 0, RELAXED);
    /* Pairs with a writer's read of the entry, and with the CAS that next occupies it. */
    SYNC_IMPL_STORE(&entry->word, 0, RELEASE);
}

SYNC_IMPL_END

#endif
