/* The waits of libsync and libsync-pthread.so. A sleeping thread has its waiter on its own stack.
 */
#include <sync/impl/bias.h>
#include <sync/impl/layout.h>
#include <sync/parkinglot.h>

#include "host/inspect/holders.h"
#include "host/inspect/memory.h"
#include "host/inspect/modules.h"
#include "host/inspect/unwind.h"
#include "host/inspect/waits.h"

enum {
    SEARCHED_STACK = 8192,
    PTHREAD_MUTEX_OWNER = 8, /* libsync-pthread.so keeps thread ids at these offsets */
    PTHREAD_RWLOCK_WRITER = 4,
};

struct parked {
    struct sync_impl_layout layout;
    uint64_t waiter;
    uint32_t kind;
};

/* Whether a waiter of the task lies at that address, and is what makes it sleep on the word. */
static bool is_own_waiter(struct task *task, const struct sync_impl_layout *layout, uint64_t waiter,
                          uint64_t word)
{
    struct target *target = task->target;
    const uint32_t kind = memory_u32(target, waiter + layout->waiter_kind);

    if (memory_word(target, waiter + layout->waiter_thread) != task->thread_pointer)
        return false;
    if (kind & layout->on_word_flag)
        return memory_word(target, waiter + layout->waiter_address) == word;
    return waiter + layout->waiter_word == word ||
           (memory_word(target, waiter + layout->waiter_leader) == word &&
            (memory_byte(target, waiter + layout->waiter_queued) ||
             memory_word(target, waiter + layout->waiter_cell)));
}

/* A condvar's waiter that has been signalled is in its lock's queue too, and waits for that. */
static bool find_waiter(struct task *task, uint64_t word, struct parked *parked)
{
    const struct sync_impl_layout *layout = &parked->layout;
    const uint64_t own = word - layout->waiter_word;

    parked->waiter = is_own_waiter(task, layout, own, word) ? own : 0;
    for (uint64_t at = task_sp(task) & ~(uint64_t)7; at - task_sp(task) < SEARCHED_STACK; at += 8) {
        if (at != own && is_own_waiter(task, layout, at, word)) {
            parked->waiter = at;
            break;
        }
    }
    parked->kind =
        memory_u32(task->target, parked->waiter + layout->waiter_kind) & layout->kind_mask;
    return parked->waiter != 0;
}

/* The owner's thread pointer, or 0. sync/impl/bias.h describes the word. */
static uint64_t mutex_owner(struct target *target, uint64_t mutex, uint64_t biases)
{
    const uint64_t state = memory_word(target, mutex);
    const uint64_t entry = sync_impl_bias_index(state);

    if (!(state & SYNC_IMPL_MUTEX_BIASED))
        return state & SYNC_IMPL_MUTEX_HELD ? state & SYNC_IMPL_MUTEX_THREAD : 0;
    if (memory_word(target, biases + 8 * entry) - mutex > SYNC_IMPL_BIAS_DEEPEST)
        return 0;
    return memory_word(target, biases + 8 * (entry - entry % SYNC_IMPL_BIAS_RECORD_SIZE));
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

static void describe(struct task *task, const struct parked *parked, bool is_pthread)
{
    struct target *target = task->target;
    struct task_wait *wait = &task->wait;

    wait->kind = kind_of_park_kind(parked->kind, &wait->bit);
    wait->address = memory_word(target, parked->waiter + parked->layout.waiter_address);
    wait->reads = parked->kind == SYNC_PARK_KIND_RWLOCK_READ;
    wait->has_deadline =
        memory_word(target, parked->waiter + parked->layout.waiter_deadline) != INT64_MAX;
    wait->is_shared = false;
    wait->serial_address = parked->waiter + parked->layout.waiter_ticket;
    wait->serial = memory_word(target, wait->serial_address);
    if (is_pthread)
        describe_as_pthread(task);
    else if (wait->kind == KIND_SYNC_MUTEX)
        wait->holders = holders_by_pointer(
            task, mutex_owner(target, wait->address, (uintptr_t)parked->layout.biases));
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
    struct parked parked;

    target->has_unknown_libsync |=
        layout ? version != SYNC_IMPL_LAYOUT_VERSION : module_is_named(module, "libsync.so");
    if (version != SYNC_IMPL_LAYOUT_VERSION ||
        !memory_read(target, layout, &parked.layout, sizeof parked.layout))
        return false;
    (void)find_thread_pointers(target);
    if (!task->thread_pointer || !find_waiter(task, futex.word, &parked))
        return false;
    describe(task, &parked, module_is_named(module, "libsync-pthread.so"));
    return true;
}
