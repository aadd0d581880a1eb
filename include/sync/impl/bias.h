/*
 * The word of a sync_mutex_t, and the inline paths of a mutex that is biased. All of it is ABI.
 *
 *   bits     not biased                                 biased
 *   0        HELD                                       0
 *   1        MARK: a waiter's hint, as in a micro-lock  MARK: another thread wants the mutex
 *   2        0                                          BIASED
 *   3        DEEP: the depth has taken over the streak  0
 *   4        LAPPED: the streak has wrapped round       0
 *   5..47    the thread that holds it, or last held it  0
 *   48..55   the depth: holds beyond the first          the index of an entry in sync_impl_biases
 *   56..63   the streak: how often it was just retaken  the rest of that index
 *
 * The thread that a mutex is biased to, its bias owner, does not write to the mutex. It holds the
 * mutex by storing the mutex's address in an entry of its own record:
 *
 *   bias owner                  revoker
 *   store in the entry          set MARK in the word
 *   compiler barrier            membarrier
 *   read the word               read the entry
 *
 * So the owner sees MARK, or the revoker sees the entry. The hold cannot be kept in the word. An
 * owner that is preempted just before its store may make that store after any delay, when the mutex
 * is another thread's. In the owner's own record, such a store does no harm.
 */
#ifndef SYNC_IMPL_BIAS_H
#define SYNC_IMPL_BIAS_H

#include <sync/impl/slot.h>
#include <sync/impl/thread.h>

SYNC_IMPL_BEGIN

#define SYNC_IMPL_MUTEX_HELD UINT64_C(0x1)
#define SYNC_IMPL_MUTEX_MARK UINT64_C(0x2)
#define SYNC_IMPL_MUTEX_BIASED UINT64_C(0x4)
#define SYNC_IMPL_MUTEX_DEEP UINT64_C(0x8)
#define SYNC_IMPL_MUTEX_LAPPED UINT64_C(0x10)
#define SYNC_IMPL_MUTEX_THREAD UINT64_C(0x0000ffffffffffe0)
#define SYNC_IMPL_MUTEX_DEPTH UINT64_C(0x00ff000000000000)
#define SYNC_IMPL_MUTEX_STREAK_STEP UINT64_C(0x0100000000000000)
#define SYNC_IMPL_MUTEX_COUNT_SHIFT 48

#ifndef SYNC_IMPL_BIAS_RECORD_BITS /* the model check has fewer */
#define SYNC_IMPL_BIAS_RECORD_BITS 10
#endif

/*
 * A record is this many words of the table. The first is its thread, the second is the library's,
 * and the rest are entries. An entry is 0, or the address of a mutex plus the depth of its hold.
 */
#define SYNC_IMPL_BIAS_RECORD_SIZE 16U
#define SYNC_IMPL_BIAS_DEEPEST 7U
#define SYNC_IMPL_BIAS_WORDS (SYNC_IMPL_BIAS_RECORD_SIZE << SYNC_IMPL_BIAS_RECORD_BITS)

SYNC_API extern uintptr_t sync_impl_biases[SYNC_IMPL_BIAS_WORDS];

/* Nonzero once membarrier is off or has failed, or there is a parker. No bias may be used then. */
SYNC_API extern uint32_t sync_impl_bias_stopped;

/* Avoids copy relocations, as for sync_impl_slots in sync/impl/slot.h. */
#if defined(__ELF__) && defined(__PIE__) && !defined(SYNC_IMPL_BUILD_STATIC)
#pragma weak sync_impl_biases
#pragma weak sync_impl_bias_stopped
#endif

/* The ids of two threads or tasks are at least 32 bytes apart, so these bits differ too. */
SYNC_IMPL_INLINE uint64_t sync_impl_mutex_owner(uintptr_t caller)
{
    return caller & SYNC_IMPL_MUTEX_THREAD;
}

/* `state` is a biased word, here and below. */
SYNC_IMPL_INLINE size_t sync_impl_bias_index(uint64_t state)
{
    return (size_t)(state >> SYNC_IMPL_MUTEX_COUNT_SHIFT) % SYNC_IMPL_BIAS_WORDS;
}

SYNC_IMPL_INLINE uintptr_t *sync_impl_bias_entry(uint64_t state)
{
    return &sync_impl_biases[sync_impl_bias_index(state)];
}

SYNC_IMPL_INLINE uintptr_t *sync_impl_bias_record(uint64_t state)
{
    return &sync_impl_biases[sync_impl_bias_index(state) &
                             ~(size_t)(SYNC_IMPL_BIAS_RECORD_SIZE - 1)];
}

/* A secondary copy of libsync has an empty table, so its inline code always calls the library. */
SYNC_IMPL_INLINE bool sync_impl_bias_is_callers(uint64_t state)
{
    return SYNC_IMPL_LOAD(sync_impl_bias_record(state), RELAXED) == SYNC_IMPL_THREAD_ID();
}

/*
 * Every store to an entry is a release, which pairs with the acquires of it here and in
 * src/microlock/bias.h. A revoker may read any later value than that of the last unlock.
 */
SYNC_IMPL_INLINE void sync_impl_bias_set_entry(uint64_t state, uintptr_t value)
{
    SYNC_IMPL_STORE(sync_impl_bias_entry(state), value, RELEASE);
}

/* If this fails, the caller must try the library, since a waiter may have seen the entry set. */
SYNC_IMPL_INLINE bool sync_impl_bias_enter(const sync_impl_u64 *word, uint64_t state)
{
    /* The acquire matters only to libsync-pthread.so, in which any thread may unlock. */
    if (SYNC_IMPL_UNLIKELY((state & SYNC_IMPL_MUTEX_MARK) || !sync_impl_bias_is_callers(state) ||
                           SYNC_IMPL_LOAD(sync_impl_bias_entry(state), ACQUIRE) != 0))
        return false;
    sync_impl_bias_set_entry(state, (uintptr_t)word);
    /* Pairs with sync_membarrier_fence_bias_owners(), which turns it into a full fence. */
    SYNC_IMPL_COMPILER_BARRIER();
    if (SYNC_IMPL_LIKELY(SYNC_IMPL_LOAD(word, RELAXED) == state &&
                         !SYNC_IMPL_LOAD(&sync_impl_bias_stopped, RELAXED)))
        return true;
    sync_impl_bias_set_entry(state, 0);
    return false;
}

SYNC_IMPL_END

#endif
