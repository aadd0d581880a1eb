#include "microlock/bias.h"

#include "microlock/streak.h"
#include "parkinglot/membarrier.h"
#include "platform/cpu.h"

/* The words of a record. */
enum {
    RECORD_THREAD,
    /*
     * How many threads are revoking a bias of this record. No bias is granted meanwhile. Otherwise
     * a revoker that was stopped after its membarrier could take a later bias for the one it
     * fenced.
     * If the process forks meanwhile, the record's thread goes without new biases in the child.
     */
    RECORD_REVOKERS,
    RECORD_FIRST_ENTRY,
    RECORD_ENTRIES = SYNC_IMPL_BIAS_RECORD_SIZE - RECORD_FIRST_ENTRY,
};

/* A thread that finds this many records in a row taken by others gets no bias. */
#define RECORD_PROBES 16

_Alignas(2 * SYNC_CACHE_LINE) uintptr_t sync_impl_biases[SYNC_IMPL_BIAS_WORDS];

/*
 * A record stays with its thread pointer for good, because nothing can tell that a thread will make
 * no late store in it. libc reuses the pointers of threads that have ended, and so their records.
 */
static uintptr_t *callers_record(void)
{
    const size_t home = SYNC_IMPL_THREAD_HASH(SYNC_IMPL_BIAS_RECORD_BITS);

    for (size_t probe = 0; probe < RECORD_PROBES; probe++) {
        uintptr_t *record =
            &sync_impl_biases[(home + probe) * SYNC_IMPL_BIAS_RECORD_SIZE % SYNC_IMPL_BIAS_WORDS];
        uintptr_t thread = SYNC_IMPL_LOAD(&record[RECORD_THREAD], RELAXED);

        if (thread == SYNC_IMPL_THREAD_ID() ||
            (!thread && SYNC_IMPL_CAS(&record[RECORD_THREAD], &thread, SYNC_IMPL_THREAD_ID(),
                                      RELAXED, RELAXED)))
            return record;
    }
    return NULL;
}

/*
 * Many mutexes share each entry. If two of them come to be held at once, the inner one loses its
 * bias, and gets another entry when it is next granted one.
 */
static uintptr_t *free_entry_of(uintptr_t *record, const sync_impl_u64 *word)
{
    const size_t home = sync_impl_hash(word, 16);

    for (size_t probe = 0; probe < RECORD_ENTRIES; probe++) {
        uintptr_t *entry = &record[RECORD_FIRST_ENTRY + (home + probe) % RECORD_ENTRIES];

        /* The acquire is as in sync_impl_bias_enter(). */
        if (SYNC_IMPL_LOAD(entry, ACQUIRE) == 0)
            return entry;
    }
    return NULL;
}

void sync_bias_grant(sync_impl_u64 *word)
{
    uintptr_t *record = callers_record();

    /* Pairs with the release at the end of sync_bias_revoke(). */
    if (!record || SYNC_IMPL_LOAD(&record[RECORD_REVOKERS], ACQUIRE) != 0)
        return;

    const uintptr_t *entry = free_entry_of(record, word);
    if (!entry || !sync_streak_admit_bias(word))
        return;

    const uint64_t state = (uint64_t)(entry - sync_impl_biases) << SYNC_IMPL_MUTEX_COUNT_SHIFT |
                           SYNC_IMPL_MUTEX_BIASED;
    sync_impl_bias_set_entry(state, (uintptr_t)word);
    /* Pairs with the acquire in mark_and_take(), which must see the entry. */
    SYNC_IMPL_STORE(word, state, RELEASE);
}

void sync_bias_give_up(sync_impl_u64 *word, uint64_t state, uint64_t held)
{
    /*
     * Pairs with the release in mark_and_take(), so that a later grant sees that revoker counted.
     */
    (void)SYNC_IMPL_EXCHANGE(word, held, ACQUIRE);
    sync_impl_bias_set_entry(state, 0);
    sync_streak_note_end_of_bias(word);
}

static bool mark_and_take(sync_impl_u64 *word, uint64_t state, bool is_only_revoker)
{
    /*
     * It writes even a word that has MARK already. The release publishes our count to whoever ends
     * this bias, here or in sync_bias_give_up(). The acquire pairs with sync_bias_grant().
     */
    if (!SYNC_IMPL_CAS(word, &state, state | SYNC_IMPL_MUTEX_MARK, ACQ_REL, RELAXED))
        return false;
    state |= SYNC_IMPL_MUTEX_MARK;
    if (!sync_impl_bias_is_callers(state)) {
        if (sync_bias_holds(word, state) ||
            sync_streak_await_end_of_bias(word, state, is_only_revoker))
            return false;
        sync_membarrier_fence_bias_owners();
    }
    /* Pairs with the release above, in other revokers. */
    return !sync_bias_holds(word, state) &&
           SYNC_IMPL_CAS(word, &state, SYNC_IMPL_MUTEX_HELD, ACQUIRE, RELAXED);
}

bool sync_bias_revoke(sync_impl_u64 *word, uint64_t state)
{
    uintptr_t *revokers = &sync_impl_bias_record(state)[RECORD_REVOKERS];
    const bool is_taken =
        mark_and_take(word, state, SYNC_IMPL_FETCH_ADD(revokers, 1, RELAXED) == 0);

    /* Pairs with the acquire in sync_bias_grant(). */
    (void)SYNC_IMPL_FETCH_ADD(revokers, UINTPTR_MAX, RELEASE);
    if (is_taken)
        sync_streak_note_end_of_bias(word);
    return is_taken;
}
