#ifndef SYNC_PARKINGLOT_HOOKS_H
#define SYNC_PARKINGLOT_HOOKS_H

#include "parkinglot/block.h"
#include "parkinglot/park.h"

bool sync_hooks_exist(void);

/* Whether a sleep of this thread would run hooks now. */
bool sync_hooks_apply(void);

/* What a thread that is attached to a safepoint group runs in place of two steps of its waits. */
struct sync_sleep_wrapper {
    /* Whether the calling thread is attached. It does not allocate. */
    bool (*applies)(void);
    /* For a wait's `sleep`, between the hooks. It may give back what the sleep got. */
    bool (*sleep)(struct sync_block *block);
    /* For the sync_park_while() of a writer that has shut readers out. It may time out early. */
    __typeof__(sync_park_while) *drain;
};

void sync_sleep_wrapper_install(const struct sync_sleep_wrapper *wrapper);

/* The calling thread's, or NULL. */
const struct sync_sleep_wrapper *sync_sleep_wrapper(void);

/* Runs the wait's `sleep`. Returns false also if what it got had to be given back. */
bool sync_hooks_around_sleep(struct sync_block *block);

#endif
