#include <sched.h>

#include "tests/harness/harness.h"

_Thread_local struct task *this_task;

static void *run(void *argument)
{
    this_task = argument;
    this_task->id = own_thread_id();
    this_task->body(this_task);
    this_task->done = true;
    return NULL;
}

void start(struct task *task)
{
    if (task->deadline.nanoseconds == 0)
        task->deadline = sync_deadline_never();
    task->thread = start_thread(run, task);
}

void await_asleep(struct task *task)
{
    for (;; sched_yield()) {
        const unsigned sleeps = task->sleeps;

        CHECK(!task->done);
        if (task->in_sleep && kernel_says_asleep(task->id) && task->in_sleep &&
            task->sleeps == sleeps)
            return;
    }
}

void start_asleep(struct task *task)
{
    start(task);
    await_asleep(task);
}

void await_stopped(struct task *task)
{
    while (!task->stopped) {
        CHECK(!task->done);
        sched_yield();
    }
}

void resume(struct task *task)
{
    task->stopped = false;
}

uint64_t finish(struct task *task)
{
    join_thread(task->thread);
    return task->result;
}

void starve(struct task *task, void (*let_go)(void *object), bool (*retake)(void *object))
{
    advance_clock(2 * MILLISECOND);
    task->stop_at = AFTER_SLEEP;
    let_go(task->object);
    await_stopped(task);
    CHECK(retake(task->object));
    resume(task);
    await_asleep(task);
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS bool lock_for(struct task *task)
{
    if (task->deadline.nanoseconds != INT64_MAX)
        return sync_microlock_lock_until(task->object, task->deadline);
    sync_microlock_lock(task->object);
    return true;
}

SYNC_NO_THREAD_SAFETY_ANALYSIS void pass_lock(struct task *task)
{
    static atomic_uint_fast64_t passes;

    if (!lock_for(task))
        return;
    task->result = ++passes;
    sync_microlock_unlock(task->object);
}

SYNC_NO_THREAD_SAFETY_ANALYSIS void hold_lock(struct task *task)
{
    task->result = lock_for(task);
    if (!task->result)
        return;
    stop_here();
    sync_microlock_unlock(task->object);
}

bool contend(sync_microlock_t *lock, void (*body)(struct task *task))
{
    struct task waiter = {body, .object = lock};

    sync_microlock_lock(lock);
    start_asleep(&waiter);
    sync_microlock_unlock(lock);
    return finish(&waiter) != 0;
}

void wait_for_byte(struct task *task)
{
    task->result = sync_atomic_wait_until_u8(task->object, 0, task->deadline);
}

void park_on_atomic_queue(struct task *task)
{
    task->result = sync_parkinglot_park(sync_park_key(task->object, SYNC_PARK_KIND_ATOMIC), NULL,
                                        task->deadline, NULL);
}

void set_and_notify(uint8_t *byte)
{
    __atomic_store_n(byte, 1, __ATOMIC_RELEASE);
    sync_atomic_notify_all(byte);
}

unsigned make_quiet(const void *address)
{
    unsigned count = 0;

    CHECK(sync_membarrier_is_enabled());
    for (; !sync_impl_slot_is_quiet(address); count++)
        sync_atomic_notify_one(address);
    return count;
}

void stop_here(void)
{
    this_task->stopped = true;
    while (this_task->stopped)
        sched_yield();
}
