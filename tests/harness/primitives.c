#include "tests/harness/primitives.h"

#include "microlock/bias.h"

static uint64_t next_place(void)
{
    static atomic_uint_fast64_t places;

    return atomic_fetch_add_explicit(&places, 1, memory_order_relaxed) + 1;
}

void wait_in_monitor(struct task *task)
{
    struct monitor *monitor = task->object;

    sync_microlock_lock(&monitor->lock);
    if (sync_condvar_wait_until(&monitor->changed, &monitor->lock, task->deadline))
        task->result = next_place();
    CHECK(sync_microlock_is_locked(&monitor->lock));
    sync_microlock_unlock(&monitor->lock);
}

SYNC_NO_THREAD_SAFETY_ANALYSIS bool try_mode(sync_rwlock_t *lock, enum mode mode)
{
    if (mode == READ)
        return sync_rwlock_read_trylock(lock);
    return mode == WRITE ? sync_rwlock_write_trylock(lock) : sync_rwlock_upgradable_trylock(lock);
}

SYNC_NO_THREAD_SAFETY_ANALYSIS void unlock_mode(sync_rwlock_t *lock, enum mode mode)
{
    if (mode == READ)
        sync_rwlock_read_unlock(lock);
    else if (mode == WRITE)
        sync_rwlock_write_unlock(lock);
    else
        sync_rwlock_upgradable_unlock(lock);
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS bool take_rwlock(struct task *task)
{
    static bool (*const lock_until[])(sync_rwlock_t *, sync_deadline_t) = {
        sync_rwlock_read_lock_until, sync_rwlock_upgradable_lock_until,
        sync_rwlock_write_lock_until};

    if (lock_until[task->argument](task->object, task->deadline))
        task->result = next_place();
    return task->result != 0;
}

void pass_rwlock(struct task *task)
{
    if (take_rwlock(task))
        unlock_mode(task->object, task->argument);
}

void hold_rwlock(struct task *task)
{
    if (!take_rwlock(task))
        return;
    stop_here();
    unlock_mode(task->object, task->argument);
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS bool take_mutex(struct task *task)
{
    if (task->deadline.nanoseconds == INT64_MAX)
        sync_mutex_lock(task->object);
    else if (!sync_mutex_lock_until(task->object, task->deadline))
        return false;
    CHECK(sync_mutex_is_held_by_caller(task->object));
    task->result = next_place();
    return true;
}

SYNC_NO_THREAD_SAFETY_ANALYSIS void pass_mutex(struct task *task)
{
    if (take_mutex(task))
        sync_mutex_unlock(task->object);
}

SYNC_NO_THREAD_SAFETY_ANALYSIS void hold_mutex(struct task *task)
{
    if (!take_mutex(task))
        return;
    stop_here();
    sync_mutex_unlock(task->object);
}

SYNC_NO_THREAD_SAFETY_ANALYSIS void try_mutex(struct task *task)
{
    task->result = sync_mutex_trylock(task->object);
    if (task->result)
        sync_mutex_unlock(task->object);
}

bool is_biased(const sync_mutex_t *mutex)
{
    return (SYNC_IMPL_LOAD(&mutex->impl_state, RELAXED) & SYNC_IMPL_MUTEX_BIASED) != 0;
}

bool bias_hold(sync_mutex_t *mutex)
{
    biases_are_free = true;
    if (sync_membarrier_is_enabled() && !is_biased(mutex))
        sync_bias_grant(&mutex->impl_state);
    biases_are_free = false;
    return is_biased(mutex);
}

void make_biased(sync_mutex_t *mutex)
{
    SYNC_MUTEX_GUARD(mutex);
    CHECK(bias_hold(mutex) || !sync_membarrier_is_enabled());
}

void cross_barrier(struct task *task)
{
    task->result = sync_barrier_wait(task->object) ? CROSSED_LAST : CROSSED;
}

void take_permit(struct task *task)
{
    task->result = sync_semaphore_acquire_until(task->object, task->deadline);
}

void await_latch(struct task *task)
{
    task->result = sync_latch_wait_until(task->object, task->deadline);
}

static bool stop_and_answer(void *task)
{
    stop_here();
    return ((struct task *)task)->argument;
}

void run_once(struct task *task)
{
    task->result = sync_once_until(task->object, stop_and_answer, task, task->deadline);
}

uint64_t time_out(struct task *task)
{
    /* Another task may have woken it in passing, as a reader that withdraws does to a writer. */
    await_asleep(task);
    advance_clock(task->deadline.nanoseconds - sync_deadline_after(0).nanoseconds);
    interrupt(task);
    return finish(task);
}

size_t queued_on(const void *address, uint32_t kind)
{
    sync_parked_thread_t parked[64];
    const size_t total = sync_parkinglot_list(parked, COUNT_OF(parked));
    size_t count = 0;

    CHECK(total <= COUNT_OF(parked));
    for (size_t i = 0; i < total; i++)
        count += parked[i].key.address == address && parked[i].key.kind == kind;
    return count;
}
