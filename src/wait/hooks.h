/* Runs the park hooks of sync/hooks.h around a sleep. */
#ifndef SYNC_WAIT_HOOKS_H
#define SYNC_WAIT_HOOKS_H

#include "wait/block.h"

bool sync_hooks_exist(void);

/* Whether a sleep of this thread would run hooks now. It would not in a task, a hook or an
 * observer. */
bool sync_hooks_apply(void);

/* Runs the wait's `sleep`. Returns false also if what that got had to be given back. */
bool sync_hooks_around_sleep(struct sync_block *block);

#endif
