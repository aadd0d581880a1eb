/* The waits of libsync and libsync-pthread.so. */
#include "analysis/parked.h"
#include "host/inspect/holders.h"
#include "host/inspect/memory.h"
#include "host/inspect/modules.h"
#include "host/inspect/unwind.h"
#include "host/inspect/waits.h"

enum {
    PTHREAD_MUTEX_OWNER = 8, /* libsync-pthread.so keeps thread ids at these offsets */
    PTHREAD_RWLOCK_WRITER = 4,
};

static bool read_target(void *target, uint64_t address, void *bytes, size_t size)
{
    return memory_read(target, address, bytes, size);
}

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
    wait->holders = owner ? holders_by_id(task, (pid_t)memory_u32(task->target, owner)) : NULL;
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
        wait->holders = holders_by_pointer(task, parked_mutex_owner(copy, wait->address));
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
    uint32_t version = 0;
    const uint64_t layout =
        module ? module_note_target(module, SYNC_IMPL_LAYOUT_NOTE, &version) : 0;
    struct libsync_copy copy = {.read = read_target, .process = target};
    struct parked_wait parked;

    target->has_unknown_libsync |=
        layout ? version != SYNC_IMPL_LAYOUT_VERSION : module_is_named(module, "libsync.so");
    if (version != SYNC_IMPL_LAYOUT_VERSION ||
        !memory_read(target, layout, &copy.layout, sizeof copy.layout))
        return false;
    (void)find_thread_pointers(target);

    const struct futex_sleeper sleeper = {task->thread_pointer, task_sp(task), futex.word};
    if (!sleeper.handle || !parked_find_wait(&copy, sleeper, &parked))
        return false;
    describe(task, &copy, &parked, module_is_named(module, "libsync-pthread.so"));
    return true;
}
