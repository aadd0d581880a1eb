/*
 * Standing by: how a thread sleeps behind other waiters without relying on them to run.
 *
 * A release wakes the first waiter, which may then never run, because a signal handler holds it or
 * its priority is low. So a waiter behind it sleeps with a timeout, and then tries for the object
 * itself. If the object is still taken, it does not go on polling. It sleeps in the object's
 * release queue until the next release, and only then sets another timeout, which is longer.
 */
#ifndef SYNC_WAIT_STANDBY_H
#define SYNC_WAIT_STANDBY_H

#include "platform/platform.h"
#include "wait/sleep.h"

/* Starts as zeros, for each wait. */
struct sync_standby {
    int64_t timeout;
    bool has_timed_out;
};

/*
 * The first timeout, for each waiter ahead. It outlasts a few time slices, so that it seldom fires
 * in a queue that moves, and a long queue does not wake all at once.
 */
#ifndef SYNC_STANDBY_TIME /* the model check has its own */
#define SYNC_STANDBY_TIME (16 * SYNC_MILLISECOND)
#endif

/*
 * Sleeps until `self` is signalled, until `deadline`, or until it is time to try. Returns the
 * waiter's state. `object` has the key of its queue, and says whether a release is still to come.
 */
enum sync_wakeup_state sync_standby_sleep(struct sync_standby *standby, struct sync_waiter *self,
                                          const struct sync_sleep *object, size_t ahead,
                                          int64_t deadline);

#endif
