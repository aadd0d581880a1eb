/*
 * Short critical sections with many writes run faster on one CPU than on two, because each change
 * of hands costs several cache misses. An rwlock's word has no room to record that. So a thread
 * that meets one conflict right after another keeps away for longer each time.
 */
#ifndef SYNC_PRIMITIVES_BACKOFF_H
#define SYNC_PRIMITIVES_BACKOFF_H

#include "wait/loop.h"

/* sync_block_spin(), after this thread's pause. */
bool sync_backoff_and_spin(struct sync_block *block, bool (*is_over)(struct sync_block *block));

#endif
