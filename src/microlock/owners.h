/*
 * Who holds the locks that checked code has taken, and who runs each once. The table is fixed and
 * lock-free, so a checked trylock is still async-signal-safe. When it is full a lock goes
 * unrecorded, and unchecked.
 */
#ifndef SYNC_MICROLOCK_OWNERS_H
#define SYNC_MICROLOCK_OWNERS_H

#include <sync/parkinglot.h>

enum sync_owner {
    SYNC_OWNER_UNKNOWN,
    SYNC_OWNER_CALLER,
    SYNC_OWNER_OTHER,
};

/* Only a lock's holder records or forgets it. Recording returns whether there was room. */
bool sync_owners_record(sync_park_key_t key);
void sync_owners_forget(sync_park_key_t key);

/* Unless a lock was discarded while held, only its holder gets CALLER, and never gets OTHER. */
enum sync_owner sync_owners_find(sync_park_key_t key);

/* In a child of fork: calls `adopt` for the caller's objects of the kind, and forgets the rest. */
void sync_owners_inherit(uint32_t kind, void (*adopt)(void *address));

#endif
