/* Empties the parking lot in a child of fork. */
#ifndef SYNC_PARKINGLOT_FORK_H
#define SYNC_PARKINGLOT_FORK_H

#include "parkinglot/table.h"

/*
 * At load time. `reset` runs once in each child, after the table has been emptied and before any
 * thread uses it. It must not use the table.
 */
void sync_fork_init(void (*reset)(void));

/* The three fork handlers. */
void sync_fork_prepare(void);
void sync_fork_finish_in_parent(void);
void sync_fork_finish_in_child(void);

/* Whether a fork is under way, here or in the parent that this table was copied from. */
bool sync_fork_is_under_way(void);

/* Call before using the table: in a new child, it first empties the table. */
void sync_table_reset_if_forked(void);

/* The rest are async-signal-safe. */

/* How many times this process and its ancestors have emptied the table. */
uint32_t sync_table_generation(void);

/* Whether this is a new child that has not yet emptied the table. Such a child has no waiters. */
bool sync_table_is_inherited(void);

/*
 * False if the bucket is locked for good: this is a child of _Fork or of a raw clone, which run no
 * fork handlers, and a thread of the parent had it. Such a child has no waiters either.
 */
bool sync_bucket_is_lockable(const struct sync_bucket *bucket);

#endif
