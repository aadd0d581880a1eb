/* sync_mutex_t as two types of lock, and the biases that the scenarios force on it. */
#include "microlock/bias.h"
#include "stress/stress.h"

static atomic_bool is_any_granted;

static bool is_biased(const sync_mutex_t *mutex)
{
    return __atomic_load_n(&mutex->impl_state, __ATOMIC_RELAXED) & SYNC_IMPL_MUTEX_BIASED;
}

void bias_sometimes(sync_mutex_t *mutex)
{
    static _Thread_local unsigned calls;

    if (calls++ % 5 != 0 || is_biased(mutex) || !sync_membarrier_is_enabled())
        return;
    sync_bias_grant(&mutex->impl_state);
    if (is_biased(mutex) && !has_granted_bias())
        atomic_store_explicit(&is_any_granted, true, memory_order_relaxed);
}

void bias_if_mutex(enum primitive primitive, struct lockable *object)
{
    if (is_mutex(primitive))
        bias_sometimes(&object->mutex);
}

bool has_granted_bias(void)
{
    return atomic_load_explicit(&is_any_granted, memory_order_relaxed);
}

static bool after_lock(sync_mutex_t *mutex, bool is_taken)
{
    if (is_taken)
        bias_sometimes(mutex);
    return is_taken;
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void mutex_lock(void *mutex)
{
    sync_mutex_lock(mutex);
    bias_sometimes(mutex);
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS bool mutex_lock_until(void *mutex, sync_deadline_t deadline)
{
    return after_lock(mutex, sync_mutex_lock_until(mutex, deadline));
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS bool mutex_trylock(void *mutex)
{
    return after_lock(mutex, sync_mutex_trylock(mutex));
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void mutex_unlock(void *mutex)
{
    REQUIRE(sync_mutex_is_held_by_caller(mutex), "a mutex does not know its holder");
    sync_mutex_unlock(mutex);
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void mutex_unlock_fair(void *mutex)
{
    sync_mutex_unlock_fair(mutex);
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS bool mutex_wait_until(void *condvar, void *mutex,
                                                            sync_deadline_t deadline)
{
    return sync_condvar_wait_mutex_until(condvar, mutex, deadline);
}

const struct lock_type mutex_type = {mutex_lock,   mutex_lock_until,  mutex_trylock,
                                     mutex_unlock, mutex_unlock_fair, mutex_wait_until,
                                     wake_condvar, .is_mutex = true};

/* A thread holds one such mutex at a time. */
static _Thread_local unsigned inner_holds;

/* The depths straddle the most that a bias can count, and the most that fit beside a streak. */
static SYNC_NO_THREAD_SAFETY_ANALYSIS bool nest(sync_mutex_t *mutex, bool is_taken)
{
    static _Thread_local unsigned calls;

    if (!after_lock(mutex, is_taken))
        return false;
    inner_holds = ++calls % 97 == 0 ? 300 : calls % 11;
    for (unsigned hold = 0; hold < inner_holds; hold++)
        REQUIRE(sync_mutex_trylock_recursive(mutex), "a holder could not take its mutex again");
    return true;
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void recursive_lock(void *mutex)
{
    sync_mutex_lock_recursive(mutex);
    (void)nest(mutex, true);
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS bool recursive_lock_until(void *mutex,
                                                                sync_deadline_t deadline)
{
    return nest(mutex, sync_mutex_lock_recursive_until(mutex, deadline));
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS bool recursive_trylock(void *mutex)
{
    return nest(mutex, sync_mutex_trylock_recursive(mutex));
}

static void unwind(void *mutex, void (*unlock)(void *))
{
    for (unsigned hold = 0; hold <= inner_holds; hold++)
        unlock(mutex);
    REQUIRE(!sync_mutex_is_held_by_caller(mutex), "a mutex was still held after its last unlock");
}

static void recursive_unlock(void *mutex)
{
    unwind(mutex, mutex_unlock);
}

static void recursive_unlock_fair(void *mutex)
{
    unwind(mutex, mutex_unlock_fair);
}

const struct lock_type recursive_type = {recursive_lock,   recursive_lock_until,  recursive_trylock,
                                         recursive_unlock, recursive_unlock_fair, mutex_wait_until,
                                         wake_condvar,     .is_mutex = true};
