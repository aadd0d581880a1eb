#ifndef SYNC_WAIT_PARK_CALLS_H
#define SYNC_WAIT_PARK_CALLS_H

#include <sync/parkinglot.h>

/* As sync_parkinglot_park(), but it blocks the thread even if the caller is a task. */
void sync_park_thread(sync_park_key_t key, const sync_park_options_t *options, int64_t deadline);

#endif
