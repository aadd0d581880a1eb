#include "parkinglot/roster.h"

#include "platform/tsan.h"

const void *sync_roster_member(const struct sync_roster *roster, int seat)
{
    /* Pairs with the release in sync_roster_add(), and with observers.c's count of callers. */
    const uintptr_t member = SYNC_IMPL_LOAD(&roster->seats[seat], SEQ_CST);

    if (member)
        SYNC_TELL_TSAN_ACQUIRE((void *)&roster->seats[seat]);
    return (const void *)member;
}

bool sync_roster_add(struct sync_roster *roster, const void *member)
{
    for (int seat = 0; seat < SYNC_ROSTER_SEATS; seat++) {
        if (SYNC_IMPL_LOAD(&roster->seats[seat], RELAXED) == (uintptr_t)member)
            return false;
    }
    for (int seat = 0; seat < SYNC_ROSTER_SEATS; seat++) {
        uintptr_t nobody = 0;

        SYNC_TELL_TSAN_RELEASE(&roster->seats[seat]);
        /* Pairs with the load in sync_roster_member(). */
        if (SYNC_IMPL_CAS(&roster->seats[seat], &nobody, (uintptr_t)member, RELEASE, RELAXED)) {
            (void)SYNC_IMPL_FETCH_ADD(&roster->count, 1, RELAXED);
            return true;
        }
    }
    return false;
}

int sync_roster_remove(struct sync_roster *roster, const void *member)
{
    for (int seat = 0; member && seat < SYNC_ROSTER_SEATS; seat++) {
        uintptr_t expected = (uintptr_t)member;

        if (SYNC_IMPL_CAS(&roster->seats[seat], &expected, 0, SEQ_CST, RELAXED)) {
            (void)SYNC_IMPL_FETCH_ADD(&roster->count, UINT32_MAX, RELAXED);
            return seat;
        }
    }
    return -1;
}
