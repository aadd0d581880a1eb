/*
 * The wait loop. Every blocking call of every primitive goes through it, and it is the one place
 * that tells the observers of a wait and runs the park hooks.
 *
 *     tell the observers that the wait began
 *         spin
 *         before_sleep hooks, sleep, after_wake hooks
 *         repeat, if the sleep failed or what it got had to be given back
 *     tell the observers that the wait ended
 */
#ifndef SYNC_WAIT_LOOP_H
#define SYNC_WAIT_LOOP_H

#include "platform/cpu.h"
#include "wait/block.h"

/* Returns false on timeout. */
bool sync_block(struct sync_block *block);

/*
 * A ready-made `spin`. It calls `is_over` until that returns true, for as long as the spin history
 * allows. That is only once if this thread's spins on the object keep failing.
 */
bool sync_block_spin(struct sync_block *block, bool (*is_over)(struct sync_block *block));

#endif
