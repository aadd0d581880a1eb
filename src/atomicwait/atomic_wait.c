#include <sync/atomic_wait.h>

#include "parkinglot/slot.h"

/*
 * About one sleep and wake. With less, two threads that answer each other never get out of a
 * rhythm in which each falls asleep while the other is waking up.
 */
#define SPIN_TIME (10 * SYNC_MICROSECOND)

struct expectation {
    const volatile void *address;
    size_t size;
    uint64_t old;
};

/* Relaxed: the inline caller repeats the load with acquire order before it returns. */
static bool is_unchanged(void *context)
{
    const struct expectation *expected = context;

    return sync_impl_load_relaxed(expected->address, expected->size) == expected->old;
}

static bool changes_soon(struct expectation *expected, int64_t deadline)
{
    const int64_t give_up = sync_earlier(deadline, sync_platform_now() + SPIN_TIME);

    do {
        for (int look = 0; look < SYNC_SPIN_BATCH; look++) {
            if (!is_unchanged(expected))
                return true;
            sync_cpu_relax();
        }
    } while (sync_platform_now() < give_up);
    return false;
}

/* Returns false on timeout, and otherwise when the word is worth another look. */
bool sync_impl_atomic_sleep(const volatile void *addr, size_t size, uint64_t old,
                            sync_deadline_t deadline)
{
    struct expectation expected = {addr, size, old};
    const sync_park_options_t options = {.validate = is_unchanged, .context = &expected};

    if (changes_soon(&expected, deadline.nanoseconds))
        return true;
    return !sync_has_passed(deadline.nanoseconds) &&
           sync_parkinglot_park(sync_park_key(addr, SYNC_PARK_KIND_ATOMIC), &options, deadline,
                                NULL) != SYNC_PARK_TIMED_OUT;
}

void sync_impl_atomic_notify(const volatile void *addr, bool all)
{
    const sync_park_key_t key = sync_park_key(addr, SYNC_PARK_KIND_ATOMIC);

    if (!sync_slot_needs_wake(addr, 0))
        return;
    if (all)
        (void)sync_parkinglot_unpark_all(key, NULL, NULL);
    else
        (void)sync_parkinglot_unpark_one(key, NULL, NULL);
}
