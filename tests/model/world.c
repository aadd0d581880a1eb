/* The library's surroundings under the model: the platform, the rate limit, fork and checks. */
#include <string.h>

#include <sync/impl/checker.h>
#include <sync/observer.h>

#include "copies/forward.h"
#include "microlock/checked.h"
#include "microlock/streak.h"
#include "microlock/tuning.h"
#include "model.h"
#include "parkinglot/fork.h"
#include "parkinglot/membarrier_rate.h"
#include "parkinglot/slot.h"
#include "primitives/backoff.h"
#include "scenarios/scenarios.h"
#include "wait/names.h"
#include "wait/offer.h"
#include "wait/preloaded.h"
#include "wait/spin_history.h"

static int64_t clock_time;

uint8_t sync_is_primary;

void model_begin(void)
{
    /* Relacy replays a failed schedule, which has left its waiters behind. */
    memset(sync_buckets, 0, sizeof sync_buckets);
    model_reset_stops();
    clock_time = 0;
    if (model_has(QUIET))
        MODEL_ASSERT(sync_membarrier_enable());
    if (model_has(FENCES_INLINE))
        sync_membarrier_choose_inline_path();
    model_scenario->set_up();
}

void model_end(void)
{
    for (size_t slot = 0; slot < SYNC_SLOT_COUNT; slot++)
        MODEL_ASSERT(sync_buckets[slot].chain == NULL);
}

/* Each reading is late enough to end a spin. */
int64_t sync_platform_now(void)
{
    return clock_time += model_has(HASTY) ? SYNC_STARVING_TIME : SYNC_LOCK_SPIN_TIME;
}

/* A thread that the kernel wakes sees what its waker did. Only the semaphore relies on that. */
static void order_by_futex(void)
{
    static uint32_t order;

    (void)SYNC_IMPL_FETCH_OR(&order, 0, ACQ_REL);
}

void sync_platform_sleep(const uint32_t *word, uint32_t expected, int64_t deadline, bool alone)
{
    model_around_sleep();
    const bool was_woken = model_sleep(word, expected, deadline < MODEL_END_OF_TIME);
    /* The caller's own deadline can also pass after the wake. */
    if (clock_time < deadline && (!was_woken || (deadline == later.nanoseconds && model_choose())))
        clock_time = deadline;
    if (!alone && model_has(REAL_FUTEX_CALLS))
        order_by_futex();
    model_around_sleep();
}

bool sync_platform_wake(const uint32_t *word)
{
    if (model_has(REAL_FUTEX_CALLS))
        order_by_futex();
    return model_wake(word);
}

bool sync_platform_call_or_abandon(bool (*call)(void *), void *argument, void (*abandon)(void *),
                                   void *context)
{
    (void)abandon, (void)context;
    return call(argument);
}

sync_deadline_t sync_deadline_after(int64_t nanoseconds)
{
    return sync_deadline_at(sync_platform_now() + nanoseconds);
}

void sync_platform_nap(void)
{
    static const uint32_t nobody_wakes_this;

    (void)model_sleep(&nobody_wakes_this, 0, true);
}

/* The model takes it on trust that stores become visible in time. */
void sync_platform_outwait_stores(void)
{
    model_membarrier();
}

unsigned sync_platform_cpu_count(void)
{
    return 2;
}

bool sync_platform_has_one_cpu(void)
{
    return false;
}

bool sync_platform_membarrier_register(void)
{
    return true;
}

bool sync_platform_membarrier(void)
{
    if (model_has(MEMBARRIER_FAILS))
        return false;
    model_membarrier();
    return true;
}

void sync_platform_die(const char *operation, const volatile void *object, int bit,
                       const char *problem)
{
    (void)operation, (void)object, (void)bit;
    model_fail(problem, MODEL_HERE);
    __builtin_unreachable();
}

void sync_owners_forget(sync_park_key_t key)
{
    (void)key;
}

bool sync_owners_record(sync_park_key_t key)
{
    (void)key;
    return false;
}

enum sync_owner sync_owners_find(sync_park_key_t key)
{
    (void)key;
    return SYNC_OWNER_UNKNOWN;
}

void sync_owners_inherit(uint32_t kind, void (*adopt)(void *address))
{
    (void)kind, (void)adopt;
}

void sync_checked_record(const struct sync_lockword *lock)
{
    sync_platform_die(__func__, lock->byte, -1, "no scenario uses a checked lock");
}

void sync_impl_checker_tell(const volatile void *object, uint32_t kind, enum sync_impl_step step)
{
    (void)kind, (void)step;
    sync_platform_die(__func__, object, -1, "no scenario uses a checked lock");
}

const sync_observer_t *sync_preloaded_find(void)
{
    return NULL;
}

const void *sync_preloaded_begin_report(void)
{
    return NULL;
}

void sync_preloaded_end_report(const void *task)
{
    (void)task;
}

const struct sync_impl_tool *sync_preloaded_syncscope(void)
{
    return NULL;
}

void sync_misuse(const char *operation, const volatile void *object, int bit, const char *problem)
{
    sync_platform_die(operation, object, bit, problem);
}

bool sync_name_get(const volatile void *object, char text[SYNC_NAME_SIZE])
{
    (void)object;
    text[0] = '\0';
    return false;
}

bool sync_backoff_and_spin(struct sync_block *block, bool (*is_over)(struct sync_block *block))
{
    return is_over(block);
}

int64_t sync_spin_allowance(const volatile void *object)
{
    (void)object;
    return SYNC_SPIN_TIME;
}

void sync_spin_record(const volatile void *object, bool awaited_thread_ran)
{
    (void)object, (void)awaited_thread_ran;
}

bool sync_bucket_is_lockable(const struct sync_bucket *bucket)
{
    (void)bucket;
    return true;
}

uint32_t sync_table_generation(void)
{
    return 0;
}

bool sync_table_is_inherited(void)
{
    return false;
}

bool sync_fork_is_under_way(void)
{
    return false;
}

void sync_table_reset_if_forked(void)
{
}

bool sync_streak_earns_bias(const sync_impl_u64 *word, bool is_first_lap)
{
    (void)word, (void)is_first_lap;
    return true;
}

bool sync_streak_admit_bias(const sync_impl_u64 *word)
{
    (void)word;
    return true;
}

void sync_streak_note_end_of_bias(const sync_impl_u64 *word)
{
    (void)word;
}

bool sync_streak_await_end_of_bias(const sync_impl_u64 *word, uint64_t state, bool is_only_revoker)
{
    (void)word, (void)state, (void)is_only_revoker;
    return false;
}

void sync_membarrier_rate_set_cpus(unsigned count)
{
    (void)count;
}

bool sync_membarrier_rate_admit(size_t slot)
{
    (void)slot;
    return !model_has(RATIONED) || model_choose();
}

bool sync_membarrier_rate_repay(size_t slot)
{
    (void)slot;
    return true;
}

/* The linker's --wrap sends the library's own calls here. */

__typeof__(sync_wordlock_lock) __real_sync_wordlock_lock, __wrap_sync_wordlock_lock;
__typeof__(sync_wordlock_unlock) __real_sync_wordlock_unlock, __wrap_sync_wordlock_unlock;

void __wrap_sync_wordlock_lock(struct sync_wordlock *lock)
{
    if (model_has(REAL_BUCKET_LOCKS))
        __real_sync_wordlock_lock(lock);
    else
        model_mutex_lock(lock);
}

void __wrap_sync_wordlock_unlock(struct sync_wordlock *lock)
{
    if (model_has(REAL_BUCKET_LOCKS))
        __real_sync_wordlock_unlock(lock);
    else
        model_mutex_unlock(lock);
}
