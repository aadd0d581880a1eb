/* Turning membarrier on and off, for sync/membarrier.h. Turning it off fences every slot. */
#ifndef SYNC_PARKINGLOT_MEMBARRIER_SWITCH_H
#define SYNC_PARKINGLOT_MEMBARRIER_SWITCH_H

/* In a child of fork: frees the lock, which a thread of the parent may have held. */
void sync_membarrier_switch_reset(void);

#endif
