#include "parkinglot/roster.h"

#include "parkinglot/bucket.h"
#include "platform/tsan.h"

#define SEAT_BEING_LEFT 1U

const void *sync_roster_member(const struct sync_roster *roster, int seat)
{
    /* Pairs with the release in sync_roster_add(), and with observers.c's count of callers. */
    const uintptr_t member = SYNC_IMPL_LOAD(&roster->seats[seat], SEQ_CST);

    if (member <= SEAT_BEING_LEFT)
        return NULL;
    SYNC_TELL_TSAN_ACQUIRE((void *)&roster->seats[seat]);
    return (const void *)member;
}

bool sync_roster_add(struct sync_roster *roster, const void *member)
{
    struct sync_bucket *adding = sync_bucket_of(roster);
    int vacant = -1;
    bool seated = false;
    sigset_t mask;

    sync_bucket_lock(adding, &mask);
    for (int seat = SYNC_ROSTER_SEATS - 1; seat >= 0; seat--) {
        /* Pairs with the release in sync_roster_vacate(). */
        const uintptr_t other = SYNC_IMPL_LOAD(&roster->seats[seat], ACQUIRE);

        seated |= other == (uintptr_t)member;
        vacant = other ? vacant : seat;
    }
    if (!seated && vacant >= 0) {
        roster->tenancies[vacant]++;
        /* First, so that a removal can never take the count below the number seated. */
        (void)SYNC_IMPL_FETCH_ADD(&roster->count, 1, RELAXED);
        SYNC_TELL_TSAN_RELEASE(&roster->seats[vacant]);
        /* Pairs with the load in sync_roster_member(). */
        SYNC_IMPL_STORE(&roster->seats[vacant], (uintptr_t)member, RELEASE);
    }
    sync_bucket_unlock(adding, &mask);
    return !seated && vacant >= 0;
}

int sync_roster_remove(struct sync_roster *roster, const void *member)
{
    for (int seat = 0; member && seat < SYNC_ROSTER_SEATS; seat++) {
        uintptr_t expected = (uintptr_t)member;

        if (SYNC_IMPL_CAS(&roster->seats[seat], &expected, SEAT_BEING_LEFT, SEQ_CST, RELAXED)) {
            (void)SYNC_IMPL_FETCH_ADD(&roster->count, UINT32_MAX, RELAXED);
            return seat;
        }
    }
    return -1;
}

void sync_roster_vacate(struct sync_roster *roster, int seat)
{
    uintptr_t expected = SEAT_BEING_LEFT;

    /* Pairs with the acquire in sync_roster_add(), which changes the seat's tenancy next. */
    (void)SYNC_IMPL_CAS(&roster->seats[seat], &expected, 0, RELEASE, RELAXED);
}
