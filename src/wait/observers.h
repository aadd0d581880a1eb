/*
 * Sends the events of sync/observer.h.
 *
 * For as long as it lasts, an observed wait keeps an armed record in the table. That brings the
 * unlockers of its address into the library, even while the waiter only spins, and leaves every
 * other address on its inline path.
 */
#ifndef SYNC_WAIT_OBSERVERS_H
#define SYNC_WAIT_OBSERVERS_H

#include <sync/observer.h>

#include "parkinglot/queue.h"
#include "platform/linkage.h"
#include "wait/registry.h"

extern SYNC_HIDDEN struct sync_registry sync_observer_registry;

static inline bool sync_observers_exist(void)
{
    return !sync_registry_is_empty(&sync_observer_registry);
}

struct sync_observed {
    struct sync_node record;
    sync_observer_event_t event;
    char name[SYNC_NAME_SIZE];
    uint32_t generations[SYNC_REGISTRY_SIZE]; /* of the observers that saw it begin, or 0 */
    bool enough;
    bool queued; /* whether `record` is in the parking lot */
};

/* Returns false, and does nothing, inside an observer. */
bool sync_observe_begin(struct sync_observed *wait, sync_park_key_t key, int64_t deadline);
void sync_observe_end(struct sync_observed *wait, bool done);

/* Queues the wait's record, if that was put off because the observers had set `enough`. */
void sync_observe_releases(struct sync_observed *wait);

void sync_observe_release_slowly(sync_park_key_t key);

/* Reports a release, if some observed wait is for that key. Call it with no bucket locked. */
static inline void sync_observe_release(sync_park_key_t key)
{
    if (SYNC_IMPL_UNLIKELY(sync_observers_exist()))
        sync_observe_release_slowly(key);
}

/* At load time. */
void sync_observers_add_preloaded(void);

/* In a child of fork. */
void sync_observers_forget_callers(void);

#endif
