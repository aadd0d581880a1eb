/* The sleeper's side of a queue. These run no hooks and no observers: see block.h. */
#ifndef SYNC_PARKINGLOT_PARK_H
#define SYNC_PARKINGLOT_PARK_H

#include "parkinglot/waiter.h"

/* What a thread waits for. `is_blocked` runs with no lock held, each time before it sleeps. */
struct sync_sleep {
    sync_park_key_t key;
    bool (*is_blocked)(void *context);
    void *context;
    bool unlisted; /* as in a waiter */
};

/* Sleeps until it is woken or is no longer blocked. Returns false if the deadline comes first. */
bool sync_park_while(const struct sync_sleep *sleep, int64_t deadline);

/* The halves of that. The first puts the waiter in the inbox, or else in its queue. */
void sync_park_enter(struct sync_waiter *waiter);

/* Returns whether a waker had chosen the waiter. Either way, no other thread still uses it. */
bool sync_park_leave(struct sync_waiter *waiter);

/* As sync_parkinglot_park(), whose callbacks need the bucket's lock. `options` must be given. */
sync_park_result_t sync_park(sync_park_key_t key, const sync_park_options_t *options,
                             int64_t deadline, uintptr_t *token);

#endif
