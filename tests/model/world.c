/* The library's surroundings under the model: the platform, pacing, fork, checks, and shortcuts. */
#include <string.h>

#include <sync/impl/checker.h>
#include <sync/observer.h>

#include "microlock/checked.h"
#include "microlock/tuning.h"
#include "model.h"
#include "parkinglot/names.h"
#include "parkinglot/pacing.h"
#include "parkinglot/process.h"
#include "parkinglot/slot.h"
#include "primitives/backoff.h"

static int64_t clock_time;

static struct {
    const void *variable;
    uint64_t copies[MODEL_MAX_THREADS][12];
} thread_locals[3];

void *model_thread_local(const void *variable, size_t size)
{
    size_t index = 0;

    while (index < 2 && thread_locals[index].variable && thread_locals[index].variable != variable)
        index++;
    MODEL_ASSERT(size <= sizeof thread_locals->copies[0]);
    MODEL_ASSERT(!thread_locals[index].variable || thread_locals[index].variable == variable);
    thread_locals[index].variable = variable;
    return thread_locals[index].copies[model_thread()];
}

void model_begin(void)
{
    /* Relacy replays a failed schedule, which has left its waiters behind. */
    memset(sync_buckets, 0, sizeof sync_buckets);
    memset(thread_locals, 0, sizeof thread_locals);
    clock_time = 0;
    if (model_has(QUIET))
        MODEL_ASSERT(sync_membarrier_enable());
    model_scenario->set_up();
}

void model_end(void)
{
    for (size_t slot = 0; slot < SYNC_SLOT_COUNT; slot++)
        MODEL_ASSERT(*sync_chain_of_slot(slot) == NULL);
}

/* At which of a function's accesses a thread is not preempted. */
enum dull {
    DULL_NEVER,
    DULL_ALWAYS,
    DULL_ADDS,
    DULL_IF_SET_UP, /* unless the scenario has VOLATILE_SETUP */
};

static enum dull judge(const char *function)
{
    /* Nobody else can see the waiter yet. */
    if (strcmp(function, "sync_waiter_init") == 0)
        return DULL_ALWAYS;
    /* The count of membarrier calls, and the choice of a lane. */
    if (strcmp(function, "sync_membarrier_call") == 0 ||
        strcmp(function, "sync_rw_change_lane") == 0)
        return DULL_ADDS;
    if (strcmp(function, "counts") == 0 ||
        strncmp(function, "sync_straggler_", strlen("sync_straggler_")) == 0 ||
        strcmp(function, "sync_slot_set_flag") == 0 ||
        strcmp(function, "sync_slot_clear_flag") == 0)
        return DULL_ALWAYS;
    /* These come just before a read of the waiter's state, where we do preempt. */
    if (strcmp(function, "sync_waiter_sleep") == 0 || strcmp(function, "recall_loans") == 0)
        return DULL_ALWAYS;
    /* A waiter's address is read here with its bucket locked. */
    if (strcmp(function, "sync_waiter_key") == 0)
        return DULL_ALWAYS;
    if (strcmp(function, "lock_own_bucket") == 0 ||
        strncmp(function, "sync_roster_", strlen("sync_roster_")) == 0)
        return DULL_IF_SET_UP;
    return DULL_NEVER;
}

/* To compare the names at every access would take a third of the search's time. */
static enum dull recall(const char *function)
{
    static struct verdict {
        const char *function;
        enum dull dull;
    } verdicts[4093];
    struct verdict *verdict = &verdicts[(uintptr_t)function % (sizeof verdicts / sizeof *verdicts)];

    if (verdict->function != function)
        *verdict = (struct verdict){function, judge(function)};
    return verdict->dull;
}

bool model_is_interesting(enum model_operation operation, const volatile void *address,
                          const char *function)
{
    const enum dull dull = recall(function);

    if (dull == DULL_ALWAYS || (dull == DULL_ADDS && operation == MODEL_ADD))
        return false;
    /* Nobody else can see a thread's own variables. */
    if ((uintptr_t)address - (uintptr_t)thread_locals < sizeof thread_locals)
        return false;
    /* Others can change only a slot's flags while its bucket is locked, and those are hints. */
    if (operation == MODEL_LOAD &&
        (uintptr_t)address - (uintptr_t)sync_impl_slots < sizeof sync_impl_slots &&
        model_holds_mutex())
        return false;
    return model_has(VOLATILE_SETUP) ||
           (address != &sync_membarrier_flags && dull != DULL_IF_SET_UP);
}

/* Each reading is late enough to end a spin. */
int64_t sync_platform_now(void)
{
    return clock_time += model_has(HASTY) ? SYNC_LOCK_SLEEPER_TURN_TIME : SYNC_LOCK_SPIN_TIME;
}

void sync_platform_sleep(const uint32_t *word, uint32_t expected, int64_t deadline, bool alone)
{
    (void)alone;
    if (!model_sleep(word, expected, deadline != SYNC_NEVER) && clock_time < deadline)
        clock_time = deadline;
}

void sync_platform_wake(const uint32_t *word, uint32_t count)
{
    model_wake(word, count);
}

void sync_platform_nap(void)
{
    static const uint32_t nobody_wakes_this;

    (void)model_sleep(&nobody_wakes_this, 0, true);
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
    sync_platform_die(__func__, key.address, -1, "no scenario uses a checked lock");
}

bool sync_owners_record(sync_park_key_t key)
{
    sync_owners_forget(key);
    return false;
}

enum sync_owner sync_owners_find(sync_park_key_t key)
{
    sync_owners_forget(key);
    return SYNC_OWNER_UNKNOWN;
}

void sync_checked_record(const struct sync_lockword *lock)
{
    sync_owners_forget(sync_lockword_key(lock));
}

void sync_impl_checker_tell(const volatile void *object, uint32_t kind, enum sync_impl_step step)
{
    (void)step;
    sync_owners_forget(sync_park_key(object, kind));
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

uint32_t sync_process_generation(void)
{
    return 0;
}

bool sync_process_has_parents_table(void)
{
    return false;
}

bool sync_process_is_forking(void)
{
    return false;
}

void sync_process_check_fork(void)
{
}

bool sync_pacing_admit(size_t slot)
{
    (void)slot;
    return !model_has(RATIONED) || model_choose();
}

bool sync_pacing_repay(size_t slot)
{
    (void)slot;
    return true;
}

/* The linker's --wrap sends the library's own calls here. */

__typeof__(sync_wordlock_trylock) __real_sync_wordlock_trylock, __wrap_sync_wordlock_trylock;
__typeof__(sync_wordlock_lock) __real_sync_wordlock_lock, __wrap_sync_wordlock_lock;
__typeof__(sync_wordlock_unlock) __real_sync_wordlock_unlock, __wrap_sync_wordlock_unlock;

bool __wrap_sync_wordlock_trylock(struct sync_wordlock *lock)
{
    return model_has(REAL_BUCKET_LOCKS) ? __real_sync_wordlock_trylock(lock)
                                        : model_mutex_lock(lock, false);
}

void __wrap_sync_wordlock_lock(struct sync_wordlock *lock)
{
    if (model_has(REAL_BUCKET_LOCKS))
        __real_sync_wordlock_lock(lock);
    else
        (void)model_mutex_lock(lock, true);
}

void __wrap_sync_wordlock_unlock(struct sync_wordlock *lock)
{
    if (model_has(REAL_BUCKET_LOCKS))
        __real_sync_wordlock_unlock(lock);
    else
        model_mutex_unlock(lock);
}
