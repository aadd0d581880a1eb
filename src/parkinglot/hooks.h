#ifndef SYNC_PARKINGLOT_HOOKS_H
#define SYNC_PARKINGLOT_HOOKS_H

#include "parkinglot/block.h"

bool sync_hooks_exist(void);

/* Whether a sleep of this thread would run hooks now. */
bool sync_hooks_apply(void);

/*
 * From now on, the calling thread runs this in place of a wait's `sleep`, between the hooks. It may
 * give back what the sleep got. NULL ends that.
 */
typedef bool sync_sleep_wrapper_t(struct sync_block *block);
void sync_hooks_wrap_own_sleeps(sync_sleep_wrapper_t *wrapper);
bool sync_hooks_own_sleeps_are_wrapped(void);

/* Runs the wait's `sleep`. Returns false also if what it got had to be given back. */
bool sync_hooks_around_sleep(struct sync_block *block);

#endif
