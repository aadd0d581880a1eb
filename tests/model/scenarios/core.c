/* The locks, wait and notify, and the parking lot. */
#include "parkinglot/bucket.h"
#include "parkinglot/waiter.h"
#include "scenarios.h"

uint8_t *x, *y, *z;
sync_microlock_t *lock;
int references;

uint8_t sync_pthread_priority(void)
{
    return model_has(PRIORITIES) && model_thread() == 1;
}

/* Even with membarrier on, the slot is fenced until the first idle unlock or notify. */
void untouched(void)
{
    static _Alignas(sync_mutex_t) uint8_t pool[256];

    x = pool;
    y = z = pool + 2 * sizeof(sync_mutex_t);
    while (sync_slot_of(y) != sync_slot_of(x) || sync_slot_tag_of(y) == sync_slot_tag_of(x))
        y++;
    while (sync_bucket_of(z) == sync_bucket_of(x))
        z++;
    lock = (sync_microlock_t *)x;
}

void nothing_held(void)
{
    untouched();
    if (model_has(QUIET)) {
        sync_atomic_notify_one(x);
        MODEL_ASSERT(sync_impl_slot_is_quiet(x));
    }
}

/* The byte lock. Starting with it held spends none of the context bound on getting there. */

void held(void)
{
    nothing_held();
    sync_microlock_lock(lock);
    references = 3;
}

void unlock(void)
{
    TOUCH(0);
    sync_microlock_unlock(lock);
}

void unlock_fair(void)
{
    TOUCH(0);
    sync_microlock_unlock_fair(lock);
}

void pass(void)
{
    sync_microlock_lock(lock);
    unlock();
}

static void pass_fair(void)
{
    sync_microlock_lock(lock);
    unlock_fair();
}

void unlock_and_pass(void)
{
    unlock();
    pass();
}

void pass_timed(void)
{
    if (sync_microlock_lock_until(lock, later))
        unlock();
    else
        MODEL_ASSERT(sync_platform_now() >= later.nanoseconds);
}

/* Keeping the lock leaves out an unlock that has nobody to race with. */
static void take(void)
{
    sync_microlock_lock(lock);
    TOUCH(0);
}

static void take_timed(void)
{
    if (sync_microlock_lock_until(lock, later)) {
        TOUCH(0);
        return;
    }
    MODEL_ASSERT(sync_platform_now() >= later.nanoseconds);
}

static void try_pass(void)
{
    if (sync_microlock_trylock(lock))
        unlock();
}

static void drop_reference(void)
{
    const bool last = --references == 0;

    unlock();
    if (last)
        model_free(lock);
}

static void lock_and_drop_reference(void)
{
    sync_microlock_lock(lock);
    drop_reference();
}

/* Bit locks: bits 0 and 1 of x, with a flag in bit 7. */

static void bits_held(void)
{
    nothing_held();
    sync_bitlock_lock(SYNC_BITLOCK(x, 0));
    sync_bitlock_lock(SYNC_BITLOCK(x, 1));
}

static void unlock_bit_0(void)
{
    TOUCH(0);
    sync_bitlock_unlock_and_store(SYNC_BITLOCK(x, 0), 0x80, 0x80);
}

static void unlock_bits(void)
{
    unlock_bit_0();
    TOUCH(1);
    sync_bitlock_unlock(SYNC_BITLOCK(x, 1));
}

static void pass_bit_0(void)
{
    MODEL_ASSERT(sync_bitlock_lock_and_load(SYNC_BITLOCK(x, 0)) & 0x80);
    TOUCH(0);
    sync_bitlock_unlock(SYNC_BITLOCK(x, 0));
}

static void pass_bit_1(void)
{
    sync_bitlock_lock(SYNC_BITLOCK(x, 1));
    TOUCH(1);
    sync_bitlock_unlock(SYNC_BITLOCK(x, 1));
}

/* Wait and notify. */

void set(uint8_t *flag)
{
    SYNC_IMPL_STORE(flag, 1, RELEASE);
}

void wait_x(void)
{
    sync_atomic_wait_u8(x, 0);
}

static void wait_x_and_free_it(void)
{
    wait_x();
    TOUCH(0);
    model_free(x);
}

void notify_x(void)
{
    TOUCH(0);
    set(x);
    sync_atomic_notify_one(x);
}

static void notify_all_x(void)
{
    set(x);
    sync_atomic_notify_all(x);
}

/* If it took the one wake it passes it on. If it timed out, the wake must not have been its. */
static void wait_x_timed(void)
{
    if (sync_atomic_wait_until_u8(x, 0, later))
        sync_atomic_notify_one(x);
}

/* The same sleep as an atomic wait, less the spin before it. */

static bool is_clear(void *flag)
{
    return SYNC_IMPL_LOAD((uint8_t *)flag, ACQUIRE) == 0;
}

static sync_park_result_t park(uint8_t *address, uint32_t kind, uint8_t *flag,
                               sync_deadline_t deadline)
{
    const sync_park_options_t options = {.validate = is_clear, .context = flag};

    return sync_parkinglot_park(sync_park_key(address, kind), &options, deadline, NULL);
}

void park_x(void)
{
    park(x, SYNC_PARK_KIND_ATOMIC, x, sync_deadline_never());
}

static void park_y(void)
{
    park(y, SYNC_PARK_KIND_ATOMIC, y, sync_deadline_never());
}

static void wait_y(void)
{
    sync_atomic_wait_u8(y, 0);
}

static void notify_x_and_y(void)
{
    notify_all_x();
    set(y);
    sync_atomic_notify_all(y);
}

/* The idle notify in the middle can make the slot quiet again. */
static void notify_x_idle_y(void)
{
    notify_all_x();
    sync_atomic_notify_all(x);
    set(y);
    sync_atomic_notify_all(y);
}

static void idle_notify(void)
{
    sync_atomic_notify_one(y);
}

static void unlock_and_notify_y(void)
{
    unlock();
    set(y);
    sync_atomic_notify_one(y);
}

/* A waiter of another kind at the lock's own address. */
static void park_on_lock(void)
{
    park(x, 0, y, sync_deadline_never());
}

static void unlock_and_unpark(void)
{
    unlock_fair();
    set(y);
    sync_parkinglot_unpark_all(sync_park_key(x, 0), NULL, NULL);
}

/* Requeue: a thread parked on z is moved to wait for x. */

static void park_z(void)
{
    park(z, 0, z, sync_deadline_never());
}

static void park_z_timed(void)
{
    park(z, 0, z, later);
}

static void requeue_z_to_x(void)
{
    const sync_requeue_options_t options = {.validate = is_clear, .context = x, .requeue = 1};

    set(z);
    if (sync_parkinglot_requeue(sync_park_key(z, 0), sync_park_key(x, SYNC_PARK_KIND_ATOMIC),
                                &options)
            .more_waiters)
        sync_parkinglot_unpark_all(sync_park_key(z, 0), NULL, NULL);
}

static void notify_x_and_requeue_it(void)
{
    notify_all_x();
    sync_parkinglot_requeue(sync_park_key(x, SYNC_PARK_KIND_ATOMIC), sync_park_key(z, 0),
                            &(sync_requeue_options_t){.requeue = 1});
}

/* Several words: x and z, in two buckets. */

static size_t wait_x_or_z(void)
{
    const sync_atomic_watch_t watches[] = {SYNC_ATOMIC_WATCH(z, 0), SYNC_ATOMIC_WATCH(x, 0)};

    return sync_atomic_wait_any(watches, 2);
}

/* If it reports x, the one notify may have been its own. */
static void wait_any_and_pass_on(void)
{
    if (wait_x_or_z() == 1)
        sync_atomic_notify_one(x);
}

static void wait_any_and_touch(void)
{
    MODEL_ASSERT(wait_x_or_z() == 1);
    TOUCH(0);
}

static void wait_any(void)
{
    (void)wait_x_or_z();
}

static void notify_z(void)
{
    set(z);
    sync_atomic_notify_one(z);
}

static void notify_z_and_x(void)
{
    notify_z();
    notify_x();
}

static void pass_bucket(void)
{
    sync_bucket_acquire(sync_buckets);
    TOUCH(0);
    sync_bucket_release(sync_buckets);
}

static void disable(void)
{
    sync_membarrier_disable();
    MODEL_ASSERT(!sync_impl_slot_is_quiet(x));
}

/* clang-format off */
const struct scenario core_scenarios[] = {
    {"lock", 3, QUIET, nothing_held, {pass, pass, pass}},
    {"lock-quiet", 2, QUIET, held, {unlock, pass, pass}},
    {"lock-fenced", 2, 0, held, {unlock, pass, pass}},
    {"lock-spinning", 2, QUIET | REAL_SPINS, held, {unlock, pass, pass}},
    {"lock-trylock", 3, QUIET, held, {unlock, pass, try_pass}},
    {"lock-freed", 2, QUIET, held, {drop_reference, lock_and_drop_reference, lock_and_drop_reference}},
    {"lock-membarrier-fails", 2, QUIET | MEMBARRIER_FAILS, held, {unlock, pass, pass}},
    {"lock-beside-waiter", 2, QUIET, held, {unlock_and_notify_y, pass, park_y}},
    {"lock-other-kind", 2, QUIET, held, {unlock_and_unpark, pass, park_on_lock}},
    {"handover-sleeper", 2, QUIET | HASTY, held, {unlock, pass, pass}},
    {"handover-asked", 2, QUIET | HASTY | SPINS_END_BUSY, held, {unlock, pass, pass}},
    {"handover-fair", 2, QUIET, held, {unlock_fair, pass_fair, pass}},
    {"timed", 2, QUIET, held, {unlock, pass_timed, pass}},
    {"timed-handover", 2, QUIET | HASTY | SPINS_END_BUSY, held, {unlock, pass_timed, pass}},
    {"priority", 2, QUIET | PRIORITIES, held, {unlock, pass, pass}},
    {"priority-timed", 2, QUIET | PRIORITIES, held, {unlock, pass_timed, pass}},
    {"priority-handover", 2, QUIET | PRIORITIES | HASTY | SPINS_END_BUSY, held, {unlock, pass, pass_timed}},
    {"bits", 2, QUIET, bits_held, {unlock_bits, pass_bit_0, pass_bit_1}},
    {"bits-handover", 2, QUIET | HASTY, bits_held, {unlock_bit_0, pass_bit_0, pass_bit_0}},
    {"wait", 3, QUIET, nothing_held, {notify_all_x, wait_x, wait_x}},
    {"wait-fenced", 3, 0, nothing_held, {notify_all_x, wait_x, wait_x}},
    {"wait-moved-to-queue", 3, QUIET, nothing_held, {notify_all_x, wait_x, park_x}},
    {"wait-timed-inbox", 2, QUIET, nothing_held, {notify_x, wait_x_timed, wait_x}},
    {"wait-timed", 2, QUIET, nothing_held, {notify_x, wait_x_timed, park_x}},
    {"wait-membarrier-fails", 2, QUIET | MEMBARRIER_FAILS, nothing_held, {notify_all_x, park_x, park_x}},
    {"any-two-wakers", 3, QUIET, nothing_held, {notify_x, notify_z, wait_any}},
    {"any-passes-on", 2, QUIET, nothing_held, {notify_z_and_x, wait_any_and_pass_on, park_x}},
    {"any-rationed", 4, QUIET | RATIONED, nothing_held, {notify_x, wait_any_and_touch}},
    {"mode-shared-slot", 3, QUIET, nothing_held, {notify_x_and_y, park_x, park_y}},
    {"mode-shared-slot-inbox", 3, QUIET, nothing_held, {notify_x_and_y, wait_x, wait_y}},
    {"mode-going-quiet-inbox", 3, QUIET, untouched, {notify_x, wait_x, idle_notify}},
    {"mode-going-quiet", 3, QUIET, untouched, {notify_x, park_x, idle_notify}},
    {"mode-going-quiet-lock", 3, QUIET, untouched, {pass, pass, idle_notify}},
    {"mode-there-and-back", 3, QUIET, nothing_held, {notify_x_idle_y, wait_x, wait_y}},
    {"mode-disable", 2, QUIET | VOLATILE_SETUP, nothing_held, {notify_x, park_x, disable}},
    {"requeue", 3, QUIET | RATIONED | VOLATILE_SETUP, nothing_held, {notify_x, park_z, requeue_z_to_x}},
    {"requeue-timed", 3, QUIET | VOLATILE_SETUP, nothing_held, {notify_x, park_z_timed, requeue_z_to_x}},
    {"requeue-polling", 2, QUIET | RATIONED | VOLATILE_SETUP, nothing_held, {notify_x_and_requeue_it, park_x, idle_notify}},
    {"bucket-lock", 3, REAL_BUCKET_LOCKS, nothing_held, {pass_bucket, pass_bucket, pass_bucket}},

    {"pair-lock", 5, QUIET | TWO_STALE_READS, held, {unlock, take}},
    {"pair-lock-fenced", 5, TWO_STALE_READS, held, {unlock, pass}},
    {"pair-lock-fenced-inline", 3, FENCES_INLINE | TWO_STALE_READS, held, {unlock, pass}},
    {"pair-handover", 5, QUIET | HASTY | SPINS_END_BUSY | TWO_STALE_READS, held, {unlock, take}},
    {"pair-timed", 4, QUIET | TWO_STALE_READS, held, {unlock, take_timed}},
    {"pair-wait", 5, QUIET | TWO_STALE_READS, nothing_held, {notify_x, wait_x_and_free_it}},
    {"pair-wait-fenced", 5, TWO_STALE_READS, nothing_held, {notify_x, wait_x_and_free_it}},
    {"pair-wait-timed", 5, QUIET | TWO_STALE_READS, nothing_held, {notify_x, wait_x_timed}},
    {"pair-bucket-lock", EXHAUSTIVE, REAL_BUCKET_LOCKS, nothing_held, {pass_bucket, pass_bucket}},

    /* With no shortcuts, or with a relock, an exhaustive search does not finish. */
    {"deep-whole", 4, QUIET | REAL_SPINS | REAL_BUCKET_LOCKS, held, {unlock_and_pass, pass}},
    {"deep-relock", 4, QUIET | HASTY | REAL_SPINS, held, {unlock_and_pass, pass}},
    {"deep-rationed", 3, QUIET | RATIONED, held, {unlock_and_pass, pass}},
    {0},
};
/* clang-format on */
