/*
 * Exponential backoff for a heavily contended rwlock.
 *
 * Short critical sections with many writes run faster on one CPU than on two, because moving the
 * lock between CPUs costs several cache misses. An rwlock's word has no room to record contention,
 * so each thread tracks its own. One that meets conflicts in quick succession pauses for longer
 * each time.
 */
#ifndef SYNC_PRIMITIVES_BACKOFF_H
#define SYNC_PRIMITIVES_BACKOFF_H

#include "wait/loop.h"

/* Counts a conflict, pauses if this thread is backing off, and then calls sync_block_spin(). */
bool sync_backoff_and_spin(struct sync_block *block, bool (*is_over)(struct sync_block *block));

#endif
