/* Thread 1 stops until the others have finished, which they must do without it. */
#include "scenarios.h"

static void unlock_and_pass_twice(void)
{
    unlock_and_pass();
    pass();
}

static void unlock_fair_and_pass(void)
{
    unlock_fair();
    pass();
}

static void bit_held(void)
{
    nothing_held();
    sync_bitlock_lock(SYNC_BITLOCK(x, 3));
}

static void unlock_bit(void)
{
    TOUCH(0);
    sync_bitlock_unlock_fair(SYNC_BITLOCK(x, 3));
}

static void pass_bit(void)
{
    sync_bitlock_lock(SYNC_BITLOCK(x, 3));
    unlock_bit();
}

static void pass_permit(void)
{
    acquire_permit();
    release_permit();
}

static void release_and_pass_twice(void)
{
    release_permit();
    pass_permit();
    pass_permit();
}

static void read_unlock_and_read(void)
{
    read_unlock();
    pass_read();
}

/* The unrelated thread's word shares the others' slot, bucket and inbox. */
static void use_y(void)
{
    MODEL_ASSERT(!sync_atomic_wait_until_u8(y, 0, sync_deadline_after(SYNC_MILLISECOND)));
    sync_atomic_notify_all(y);
}

/* clang-format off */
const struct scenario stopped_scenarios[] = {
    {"stopped-lock", 2, ROOMY | QUIET | WAITER_STOPS, held, {unlock, pass, pass}},
    {"stopped-lock-offer", 3, ROOMY | QUIET | HASTY | WAITER_STOPS, held, {unlock_and_pass_twice, pass}},
    {"stopped-lock-asked", 2, ROOMY | QUIET | HASTY | SPINS_END_BUSY | WAITER_STOPS, held, {unlock, pass, pass}},
    {"stopped-lock-fair", 1, ROOMY | QUIET | WAITER_STOPS, held, {unlock_fair_and_pass, pass, pass}},
    {"stopped-priority", 1, ROOMY | QUIET | PRIORITIES | WAITER_STOPS, held, {unlock, pass, pass}},
    {"stopped-bit", 2, ROOMY | QUIET | WAITER_STOPS, bit_held, {unlock_bit, pass_bit, pass_bit}},
    {"stopped-condvar", 2, ROOMY | QUIET | WAITER_STOPS, none_ready, {broadcast_ready, await_ready, await_ready}},
    {"stopped-semaphore", 2, ROOMY | REAL_FUTEX_CALLS | WAITER_STOPS, nothing_held, {release_permit, pass_permit, pass_permit}},
    {"stopped-semaphore-offer", 3, ROOMY | HASTY | REAL_FUTEX_CALLS | WAITER_STOPS, nothing_held, {release_and_pass_twice, pass_permit}},
    {"stopped-writer", 2, ROOMY | QUIET | WAITER_STOPS, write_held, {write_unlock, pass_write, pass_write}},
    {"stopped-draining", 1, ROOMY | QUIET | WAITER_STOPS, count_held, {read_unlock, pass_write, pass_write}},
    {"stopped-draining-pair", 3, ROOMY | QUIET | WAITER_STOPS, count_held, {read_unlock_and_read, pass_write}},
    {"stopped-draining-reader", 2, ROOMY | QUIET | WAITER_STOPS, count_held, {read_unlock, pass_write, pass_read}},
    {"stopped-reader", 3, ROOMY | QUIET | HASTY | WAITER_STOPS, write_held, {write_thrice, pass_read}},
    {"stopped-unrelated-lock", 2, ROOMY | QUIET | UNRELATED_STOPS, held, {unlock, use_y, pass}},
    {"stopped-unrelated-wait", 2, ROOMY | QUIET | UNRELATED_STOPS, nothing_held, {notify_x, use_y, park_x}},
    {0},
};
/* clang-format on */
