/*
 * When a mutex is worth biasing, and how long a revoker waits before it calls membarrier. Any
 * answers here are safe; they only decide speed.
 *
 * A mutex's word counts a streak of acquisitions by one thread up to 256, which is one lap. A table
 * that is indexed by the mutex's hash counts the laps, and remembers how its last biases went.
 */
#ifndef SYNC_MICROLOCK_STREAK_H
#define SYNC_MICROLOCK_STREAK_H

#include <sync/impl/atomic.h>

/* By the holder. Counts a lap, and returns whether the mutex should now be biased to it. */
bool sync_streak_earns_bias(const sync_impl_u64 *word, bool is_first_lap);

/* The last step before a grant. Returns false if the process has been granting too many. */
bool sync_streak_admit_bias(const sync_impl_u64 *word);

/* By the thread that has ended the mutex's bias, and now holds it. */
void sync_streak_note_end_of_bias(const sync_impl_u64 *word);

/*
 * Spins while the word is `state`, for a short time, and returns whether it has changed. A bias
 * owner that is busy with the mutex soon ends the bias itself, and so does an earlier revoker.
 */
bool sync_streak_await_end_of_bias(const sync_impl_u64 *word, uint64_t state, bool is_only_revoker);

#endif
