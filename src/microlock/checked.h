/* The owner's record, for checked calls that take a lock in some other way. */
#ifndef SYNC_MICROLOCK_CHECKED_H
#define SYNC_MICROLOCK_CHECKED_H

#include "microlock/lockword.h"
#include "microlock/owners.h"

/* By the new owner. sync_lock_release() drops the record. */
void sync_checked_record(const struct sync_lockword *lock);

enum sync_owner sync_checked_owner(const struct sync_lockword *lock);

#endif
