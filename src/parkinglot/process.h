/* The parking lot and fork. */
#ifndef SYNC_PARKINGLOT_PROCESS_H
#define SYNC_PARKINGLOT_PROCESS_H

#include "parkinglot/table.h"

/*
 * At load time. `reset` runs once in each child, after the table has been emptied and before any
 * thread uses it. It must not use the table.
 */
void sync_process_init(void (*reset)(void));

/* The three fork handlers. */
void sync_process_before_fork(void);
void sync_process_after_fork_in_parent(void);
void sync_process_after_fork_in_child(void);

/* Whether a fork is under way, here or in the parent that this table was copied from. */
bool sync_process_is_forking(void);

/* Call before using the table: in a new child, it first empties the table. */
void sync_process_check_fork(void);

/* The rest are async-signal-safe. */

/* Whether this is a new child that has yet to empty it, and so has no waiters. */
bool sync_process_has_parents_table(void);

/*
 * False if the bucket is locked for good: this is a child of _Fork or of a raw clone, which run no
 * fork handlers, and a thread of the parent had it. Such a child has no waiters either.
 */
bool sync_process_can_lock(const struct sync_bucket *bucket);

/* One more in a child than in its parent, once the child has emptied the table. */
uint32_t sync_process_generation(void);

#endif
