/*
 * Granting and revoking a mutex's bias. sync/impl/bias.h has the word's layout and the owner's
 * side.
 *
 * To the code that waits for a lock, a biased mutex is held while its entry shows it, and is
 * otherwise free. A biased unlock consults the slot like any other, so sleepers need nothing new. A
 * revoker holds nothing until the one compare-and-swap that both ends the bias and takes the mutex,
 * so it can be stopped at any step, and any number of threads can revoke at once.
 */
#ifndef SYNC_MICROLOCK_BIAS_H
#define SYNC_MICROLOCK_BIAS_H

#include <sync/impl/bias.h>

/* How many holds the entry of a biased word shows on this mutex. */
static inline unsigned sync_bias_holds(const volatile void *word, uint64_t state)
{
    /* Pairs with the releases in sync_impl_bias_set_entry(). */
    const uintptr_t depth = SYNC_IMPL_LOAD(sync_impl_bias_entry(state), ACQUIRE) - (uintptr_t)word;

    return depth <= SYNC_IMPL_BIAS_DEEPEST ? (unsigned)depth + 1 : 0;
}

/* By the holder of a mutex that is not biased: makes its one hold a biased one, if it can. */
void sync_bias_grant(sync_impl_u64 *word);

/*
 * By the holder of a mutex that it has read as `state`, which is biased: ends the bias. The word
 * becomes `held`, and the entry is cleared.
 */
void sync_bias_give_up(sync_impl_u64 *word, uint64_t state, uint64_t held);

/*
 * Tries to end the bias of a mutex that was read as `state`, and to take it, leaving only HELD in
 * the word. If it returns false, the word has changed or the bias owner holds the mutex.
 */
bool sync_bias_revoke(sync_impl_u64 *word, uint64_t state);

#endif
