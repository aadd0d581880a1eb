/*
 * Sleeping on a 32-bit word itself, with no queue and no lock, for wakers that run in signal
 * handlers. Such a waker cannot wait for a bucket, which the thread it interrupted may hold, nor
 * leave the wake to that thread, since the handler may go on to block.
 *
 * A word hashes to a lobby, which counts the sleepers. One of them at a time may be its claimant,
 * which sleeps apart, so that a waker can pick it out and hand it something.
 *
 *   waker                       sleeper
 *   write the word              count itself, or claim
 *   read the count and claim    read the word
 *
 * All four must be sequentially consistent. Then one side sees the other's write.
 */
#ifndef SYNC_PARKINGLOT_LOBBY_H
#define SYNC_PARKINGLOT_LOBBY_H

#include "platform/platform.h"

/* The sleeper's side. Between these two, it reads the word and sleeps. */
void sync_lobby_enter(const uint32_t *word);
void sync_lobby_leave(const uint32_t *word);

/* A lobby grants at most one claim in this time, and a sleeper should wait as long to make one. */
#define SYNC_LOBBY_TURN_TIME SYNC_MILLISECOND

/*
 * Sleeps while the word is 0, as the claimant if it is starving and can be. It may return early.
 * Returns whether it was picked.
 */
bool sync_lobby_sleep(const uint32_t *word, int64_t deadline, bool starving);

/* The waker's side, which is async-signal-safe. Returns whether the word had a claimant to pick. */
bool sync_lobby_pick(const uint32_t *word);

/* After a write to the word, which is now only a key. Wakes `count` sleepers, and its claimant. */
void sync_lobby_wake(const uint32_t *word, uint32_t count);

/* In a child of fork. */
void sync_lobby_forget_all(void);

#endif
