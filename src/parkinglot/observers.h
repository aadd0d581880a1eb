/*
 * Events for sync/observer.h.
 *
 * For as long as it lasts, an observed wait keeps an armed record in the table. That brings the
 * unlockers of its address into the library, even while the waiter only spins, and leaves every
 * other address on its inline path.
 */
#ifndef SYNC_PARKINGLOT_OBSERVERS_H
#define SYNC_PARKINGLOT_OBSERVERS_H

#include <sync/observer.h>

#include "parkinglot/roster.h"
#include "parkinglot/waiter.h"

extern __attribute__((visibility("hidden"))) struct sync_roster sync_observer_roster;

static inline bool sync_observers_listen(void)
{
    return !sync_roster_is_empty(&sync_observer_roster);
}

struct sync_observed {
    struct sync_waiter record;
    sync_observer_event_t event;
    char name[SYNC_NAME_SIZE];
    uint32_t told[SYNC_ROSTER_SEATS]; /* the tenancy that saw it begin, or 0 */
    bool enough;
    bool queued; /* whether `record` is */
};

/* Returns false, and does nothing, inside an observer. */
bool sync_observe_begin(struct sync_observed *wait, sync_park_key_t key, int64_t deadline);
void sync_observe_end(struct sync_observed *wait, bool done);

/* Queues the record, if that has been put off because the observers had had enough. */
void sync_observe_releases(struct sync_observed *wait);

void sync_observe_release_slowly(sync_park_key_t key);

/* Call with no bucket locked. It reports only if the key has a record. */
static inline void sync_observe_release(sync_park_key_t key)
{
    if (SYNC_IMPL_UNLIKELY(sync_observers_listen()))
        sync_observe_release_slowly(key);
}

/* At load time, and in a child of fork. */
void sync_observers_find_preloaded(void);
void sync_observers_forget_callers(void);

#endif
