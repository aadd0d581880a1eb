/* Atomic wait and notify. */
#include "stress/stress.h"

/*
 * A token is a word with its top bit set. A worker takes it with an exchange, or waits while it is
 * zero, and gives it back with a plain release store and one notify. A lost wake is a hang.
 */
#define DEFINE_TOKEN(bits)                                                             \
    static _Alignas(bits / 8) uint##bits##_t token_##bits = UINT64_C(1) << (bits - 1); \
                                                                                       \
    static void use_token_##bits(struct worker *worker, struct guarded *guarded)       \
    {                                                                                  \
        uint##bits##_t taken;                                                          \
                                                                                       \
        while (!(taken = __atomic_exchange_n(&token_##bits, 0, __ATOMIC_ACQUIRE))) {   \
            const sync_deadline_t deadline = soon(worker);                             \
                                                                                       \
            if (roll(worker, 2))                                                       \
                sync_atomic_wait_u##bits(&token_##bits, 0);                            \
            else if (!sync_atomic_wait_until_u##bits(&token_##bits, 0, deadline))      \
                require_passed(deadline);                                              \
        }                                                                              \
        visit(worker, guarded);                                                        \
        __atomic_store_n(&token_##bits, taken, __ATOMIC_RELEASE);                      \
        if (roll(worker, 8))                                                           \
            sync_atomic_notify_one(&token_##bits);                                     \
        else                                                                           \
            sync_atomic_notify_all(&token_##bits);                                     \
    }

DEFINE_TOKEN(8)
DEFINE_TOKEN(16)
DEFINE_TOKEN(32)
DEFINE_TOKEN(64)

static void (*const uses[])(struct worker *, struct guarded *) = {use_token_8, use_token_16,
                                                                  use_token_32, use_token_64};
static struct guarded token_guarded[COUNT_OF(uses)];

static void wait_notify_step(struct worker *worker)
{
    const uint32_t which = roll(worker, COUNT_OF(uses));

    uses[which](worker, &token_guarded[which]);
    dawdle(worker);
}

void stress_wait_notify(const struct trial *trial)
{
    const uint64_t made = run_workers(trial, NULL, wait_notify_step, NULL);

    require_visits(sum_visits(token_guarded, COUNT_OF(token_guarded)), made);
}
