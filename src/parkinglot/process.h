/* The parking lot and the life of the process: loading and fork. */
#ifndef SYNC_PARKINGLOT_PROCESS_H
#define SYNC_PARKINGLOT_PROCESS_H

#include <stdbool.h>
#include <stdint.h>

/* Whether a fork is under way, here or in the parent that this table was copied from. */
bool sync_process_is_forking(void);

/* Call before taking any of the parking lot's locks: in a new child, it first empties the table. */
void sync_process_check_fork(void);

/* Whether this is a new child that has yet to empty it, and so has no waiters. Async-signal-safe.
 */
bool sync_process_has_parents_table(void);

/* One more in a child than in its parent. */
uint32_t sync_process_generation(void);

#endif
