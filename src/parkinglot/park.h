/* The sleeper's side of a queue. These run no hooks and no observers: see block.h. */
#ifndef SYNC_PARKINGLOT_PARK_H
#define SYNC_PARKINGLOT_PARK_H

#include "parkinglot/waiter.h"

/* As sync_parkinglot_park(), for any kind. `options` must be given. */
sync_park_result_t sync_park(sync_park_key_t key, const sync_park_options_t *options,
                             int64_t deadline, uintptr_t *token);

/* The halves of a park, for a waiter with a leader. The first returns what sync_slot_arm() did. */
bool sync_park_enter(struct sync_waiter *waiter);

/* Returns whether a waker had chosen the waiter. Either way, no other thread still uses it. */
bool sync_park_leave(struct sync_waiter *waiter);

#endif
