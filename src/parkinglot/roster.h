/* A few subscribers, which any thread may read without a lock. */
#ifndef SYNC_PARKINGLOT_ROSTER_H
#define SYNC_PARKINGLOT_ROSTER_H

#include <sync/impl/atomic.h>

#include "platform/cpu.h"

#ifndef SYNC_ROSTER_SEATS /* the model check has fewer */
#define SYNC_ROSTER_SEATS 8
#endif

struct sync_roster {
    _Alignas(SYNC_CACHE_LINE) uint32_t count;
    uintptr_t seats[SYNC_ROSTER_SEATS];
    uint32_t tenancies[SYNC_ROSTER_SEATS]; /* counts a seat's members, and is published with each */
};

static inline bool sync_roster_is_empty(const struct sync_roster *roster)
{
    return SYNC_IMPL_LOAD(&roster->count, RELAXED) == 0;
}

/* The member in that seat, or NULL. */
const void *sync_roster_member(const struct sync_roster *roster, int seat);

/* A quick look, which orders nothing. */
SYNC_IMPL_INLINE bool sync_roster_seat_is_free(const struct sync_roster *roster, int seat)
{
    return SYNC_IMPL_LOAD(&roster->seats[seat], RELAXED) == 0;
}

/* Returns false if the roster is full, or has the member already. */
bool sync_roster_add(struct sync_roster *roster, const void *member);

/* Returns the seat that the member had, or -1. A read that follows in the total order misses it. */
int sync_roster_remove(struct sync_roster *roster, const void *member);

/* Until this, the seat of a removed member goes to nobody else. It does nothing to any other. */
void sync_roster_vacate(struct sync_roster *roster, int seat);

#endif
