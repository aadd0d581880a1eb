/*
 * How the safepoints in src/runtime take part in waits, without the wait layer depending on them. A
 * thread that is attached to a safepoint group runs two steps of its waits through this wrapper.
 */
#ifndef SYNC_WAIT_SLEEP_WRAPPER_H
#define SYNC_WAIT_SLEEP_WRAPPER_H

#include "wait/block.h"

struct sync_sleep;

struct sync_sleep_wrapper {
    /* Whether the calling thread is attached. It does not allocate. */
    bool (*applies)(void);
    /* Runs in place of a wait's `sleep`, between the hooks. It may give back what the sleep got. */
    bool (*sleep)(struct sync_block *block);
    /*
     * Runs in place of sync_sleep_while(), for an rwlock's writer that has shut out new readers and
     * waits for the present ones to leave. It may return false before the deadline.
     */
    bool (*drain)(const struct sync_sleep *sleep, int64_t deadline);
};

void sync_sleep_wrapper_install(const struct sync_sleep_wrapper *wrapper);

/* The wrapper, if it applies to the calling thread, and otherwise NULL. It applies to no task. */
const struct sync_sleep_wrapper *sync_sleep_wrapper(void);

#endif
