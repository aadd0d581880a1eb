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

/*
 * Two more tokens. A worker waits for one of them, or for either, and passes it on with one notify.
 * A lost wake is a hang, unless a later notify makes up for it.
 */
static uint8_t pair[2] = {1, 1};
static struct guarded pair_guarded[2];

void wait_any_step(struct worker *worker)
{
    const sync_atomic_watch_t watches[] = {SYNC_ATOMIC_WATCH(&pair[0], 0),
                                           SYNC_ATOMIC_WATCH(&pair[1], 0)};
    const size_t first = roll(worker, 3) / 2;
    const size_t count = first == 0 ? 1 + roll(worker, 2) : 1;
    const sync_deadline_t deadline = maybe_soon(worker);
    size_t index;

    do {
        if (!sync_atomic_wait_any_until(watches + first, count, deadline, &index)) {
            require_passed(deadline);
            return;
        }
        index += first;
    } while (!__atomic_exchange_n(&pair[index], 0, __ATOMIC_ACQUIRE));
    visit(worker, &pair_guarded[index]);
    __atomic_store_n(&pair[index], 1, __ATOMIC_RELEASE);
    sync_atomic_notify_one(&pair[index]);
}

void stress_wait_any(const struct trial *trial)
{
    const uint64_t made = run_workers(trial, NULL, wait_any_step, NULL);

    require_visits(sum_visits(pair_guarded, COUNT_OF(pair_guarded)), made);
}
