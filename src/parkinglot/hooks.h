#ifndef SYNC_PARKINGLOT_HOOKS_H
#define SYNC_PARKINGLOT_HOOKS_H

#include "parkinglot/block.h"

bool sync_hooks_exist(void);

/* Whether a sleep of this thread would run hooks now. */
bool sync_hooks_apply(void);

/* Runs the wait's `sleep`. Returns false also if what it got had to be given back. */
bool sync_hooks_around_sleep(struct sync_block *block);

#endif
