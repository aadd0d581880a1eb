/* The waits of libsync and libsync-pthread.so. */
#include "analysis/parked.h"
#include "host/inspect/fibers.h"
#include "host/inspect/holders.h"
#include "host/inspect/libsync_copy.h"
#include "host/inspect/memory.h"
#include "host/inspect/modules.h"
#include "host/inspect/unwind.h"
#include "host/inspect/waits.h"

enum {
    PTHREAD_MUTEX_OWNER = 8, /* libsync-pthread.so keeps thread ids at these offsets */
    PTHREAD_RWLOCK_WRITER = 4,
};

static void describe_as_pthread(struct task *task)
{
    struct task_wait *wait = &task->wait;
    uint64_t owner = 0;

    if (wait->kind == KIND_SYNC_MUTEX) {
        wait->kind = KIND_MUTEX;
        owner = wait->address + PTHREAD_MUTEX_OWNER;
    } else if (wait->kind == KIND_SYNC_RWLOCK) {
        wait->kind = KIND_RWLOCK;
        owner = wait->address + PTHREAD_RWLOCK_WRITER;
    } else if (wait->kind == KIND_SYNC_CONDVAR || wait->kind == KIND_SYNC_BARRIER) {
        wait->kind = wait->kind == KIND_SYNC_CONDVAR ? KIND_CONDVAR : KIND_BARRIER;
    }
    wait->is_in_parking_lot = true;
    /* A thread's id may stand for any of the fibers that it has run. */
    wait->holders =
        owner && !task->fiber ? holders_by_id(task, (pid_t)memory_u32(task->target, owner)) : NULL;
}

/* Where there are fibers, an owner that is no thread is a fiber, parked or not. */
static struct holders *holders_of_mutex(struct task *waiter, uint64_t owner)
{
    struct target *target = waiter->target;

    fibers_find(target);
    if (!owner || !target->has_parker || is_thread_pointer(target, owner))
        return holders_by_pointer(waiter, owner);

    const struct holders_key key = {KIND_SYNC_MUTEX, 0, owner, (uint64_t)target->id};
    bool is_new;
    struct holders *holders = holders_shared(target->inspection, key, &is_new);
    if (is_new)
        holders_add(holders, (struct holder){target, fiber_at(target, owner), 0});
    return holders;
}

/* By the end of a long walk of the parking lot, a fiber may have got the mutex that it waited for.
 */
static uint64_t owner_of_mutex(const struct task *task, const struct libsync_copy *copy)
{
    return task->fiber && task->fiber->round == task->target->inspection->round
               ? task->fiber->owner
               : parked_mutex_owner(copy, task->wait.address);
}

static void describe(struct task *task, const struct libsync_copy *copy,
                     const struct parked_wait *parked, bool is_pthread)
{
    struct task_wait *wait = &task->wait;

    wait->kind = parked->kind;
    wait->bit = parked->bit;
    wait->address = parked->address;
    wait->reads = parked->reads;
    wait->has_deadline = parked->has_deadline;
    wait->is_shared = false;
    wait->serial_address = parked->waiter + copy->layout.waiter_ticket;
    wait->serial = memory_word(task->target, wait->serial_address);
    if (is_pthread)
        describe_as_pthread(task);
    else if (wait->kind == KIND_SYNC_MUTEX)
        wait->holders = holders_of_mutex(task, owner_of_mutex(task, copy));
}

/* The copy of libsync that the thread sleeps in is the one that has called syscall(). */
static const struct target_module *calling_module(struct task *task)
{
    const struct target_module *module =
        module_at(task->target, memory_word(task->target, task_sp(task)));

    for (size_t i = 1; module_is_agent(module) && i < task_stack(task)->depth; i++)
        module = module_at(task->target, task->stack.frames[i].pc);
    return module;
}

bool read_libsync_wait(struct task *task, struct futex_wait futex)
{
    struct target *target = task->target;
    const struct target_module *module = futex.is_glibcs ? NULL : calling_module(task);
    struct libsync_copy copy;
    struct parked_wait parked;

    if (!module || !read_libsync_copy(module, &copy)) {
        target->has_unknown_libsync |= module_is_named(module, "libsync.so");
        return false;
    }
    (void)find_thread_pointers(target);

    const struct futex_sleeper sleeper = {task->thread_pointer, task_sp(task), futex.word};
    if (!sleeper.handle || !parked_find_wait(&copy, sleeper, &parked))
        return false;
    describe(task, &copy, &parked, module_is_named(module, "libsync-pthread.so"));
    return true;
}

void read_fiber_wait(struct task *task)
{
    const struct fiber *fiber = task->fiber;

    task->wait.exists = true;
    describe(task, &fiber->lot->copy, &fiber->wait, fiber->lot->is_pthread);
}
