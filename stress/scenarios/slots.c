/* The slots: shared by many addresses, and changing mode. */
#include "support/slots.h"
#include "stress/stress.h"

enum {
    CROWD = 6,
};

static uint8_t pool[SLOT_POOL_SIZE];

/* The even ones are locks, and the odd ones tokens to wait on, as in waiting.c. */
static uint8_t *colliding[CROWD + 1]; /* nobody waits on the last */
static struct guarded colliding_guarded[CROWD];

static void collisions_step(struct worker *worker)
{
    const uint32_t which = roll(worker, CROWD);
    uint8_t *byte = colliding[which];

    if (which % 2 == 0) {
        pass_through(worker, byte, &colliding_guarded[which]);
        return;
    }
    while (__atomic_exchange_n(byte, 1, __ATOMIC_ACQUIRE))
        sync_atomic_wait_u8(byte, 1);
    visit(worker, &colliding_guarded[which]);
    __atomic_store_n(byte, 0, __ATOMIC_RELEASE);
    sync_atomic_notify_one(byte);
}

static void run_in_one_slot(const struct trial *trial, step_t *step, chaos_t *chaos)
{
    for (size_t i = 0; i < COUNT_OF(colliding); i++)
        colliding[i] = next_in_slot(pool, i ? colliding[i - 1] + 1 : pool, pool + sizeof pool);

    const uint64_t made = run_workers(trial, NULL, step, chaos);
    require_visits(sum_visits(colliding_guarded, CROWD), made);
}

void stress_collisions(const struct trial *trial)
{
    run_in_one_slot(trial, collisions_step, NULL);
}

/* Workers rest often, so that the slot is often empty of waiters. */
static void mode_changes_step(struct worker *worker)
{
    collisions_step(worker);
    if (roll(worker, 4) == 0)
        sleep_ns(roll(worker, 100) * MICROSECOND);
}

static bool may_switch;

/* Idle notifies pay off the slot's debt. The switch fences every slot at once. */
static void flip_modes(struct worker *worker, const pthread_t *workers)
{
    const uint8_t *idle = colliding[CROWD];

    (void)workers;
    for (int i = 0; i < 4096 && !sync_impl_slot_is_quiet(idle); i++)
        sync_atomic_notify_one(idle);
    if (may_switch && roll(worker, 512) == 0) {
        sync_membarrier_disable();
        REQUIRE(!sync_impl_slot_is_quiet(idle), "a slot is quiet with membarrier off");
        dawdle(worker);
        REQUIRE(sync_membarrier_enable(), "membarrier could not be turned on again");
    }
    dawdle(worker);
}

void stress_mode_changes(const struct trial *trial)
{
    may_switch = sync_membarrier_is_enabled();
    run_in_one_slot(trial, mode_changes_step, flip_modes);
}
