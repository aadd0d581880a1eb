/* Moving sleeping waiters from one queue to another. */
#ifndef SYNC_PARKINGLOT_REQUEUE_H
#define SYNC_PARKINGLOT_REQUEUE_H

#include <sync/parkinglot.h>

/*
 * As sync_parkinglot_requeue(), with no bucket locked. `armed` says whether the wakers of `to`
 * consult its slot.
 */
sync_unpark_result_t sync_requeue(sync_park_key_t from, sync_park_key_t to, bool armed,
                                  const sync_requeue_options_t *options);

#endif
