/*
 * How a thread sleeps behind other waiters, without relying on them.
 *
 * A release wakes the first waiter, who may then never run: a signal handler can hold it, or it can
 * have a low priority. So a waiter behind it sleeps with a timeout, and then looks for itself. If
 * the object is still taken, it does not go on polling. It sleeps until the next release, in the
 * queue of sync_release_key(), and only then sets a timeout again, a longer one.
 */
#ifndef SYNC_PARKINGLOT_STANDBY_H
#define SYNC_PARKINGLOT_STANDBY_H

#include "parkinglot/park.h"
#include "platform/platform.h"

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
 * Sleeps until `self` is signalled, until `deadline`, or until it is time to look. Returns the
 * waiter's state. `object` has the key of its queue, and says whether a release is still to come.
 */
enum sync_waiter_state sync_standby_sleep(struct sync_standby *standby, struct sync_waiter *self,
                                          const struct sync_sleep *object, size_t ahead,
                                          int64_t deadline);

#endif
