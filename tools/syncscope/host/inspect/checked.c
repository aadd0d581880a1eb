#include "host/inspect/checked.h"

#include "host/inspect/fibers.h"
#include "host/inspect/holders.h"
#include "host/inspect/memory.h"
#include "host/inspect/modules.h"
#include "host/inspect/names.h"
#include "model/checker_layout.h"

/* These bound the reading of records that the program has written over. */
enum {
    MAX_RECORDS = 1 << 18,
    MAX_HOLDS = 1 << 20,
    MAX_WAIT_DEPTH = 4,
    MAX_SITE_DEPTH = 64,
};

struct recorded_thread {
    uint64_t address;
    pid_t id;
    enum liveness liveness;
    uint64_t fiber; /* or 0 */
};

struct recorded_hold {
    const struct recorded_thread *thread;
    struct checked_hold hold;
    const struct recorded_hold *next; /* on the same address */
};

struct checked {
    bool has_agent, is_read;
    struct checker_layout layout;
    struct table threads; /* by id */
    struct table fibers;  /* by fiber_key() */
    struct table holds;   /* by address */
    struct memory_region memory;
};

static struct checked_hold read_lock(struct target *target, uint64_t address, uint64_t mode)
{
    const struct checker_layout *layout = &target->checked->layout;
    const uint8_t kind = memory_byte(target, mode + layout->mode.kind);

    return (struct checked_hold){memory_word(target, address),
                                 kind < KIND_COUNT ? kind : KIND_FUTEX,
                                 memory_byte(target, mode + layout->mode.bit),
                                 .reads = memory_byte(target, mode + layout->mode.reads) != 0};
}

static size_t count_holds(struct target *target, const struct recorded_thread *thread)
{
    const uint64_t count =
        memory_word(target, thread->address + target->checked->layout.thread.hold_count);

    return count <= MAX_HOLDS ? count : 0;
}

/* Returns false if the hold is stale. */
static bool read_hold(struct target *target, const struct recorded_thread *thread, size_t index,
                      struct checked_hold *hold)
{
    const struct checker_layout *layout = &target->checked->layout;
    const uint64_t at =
        memory_word(target, thread->address + layout->thread.holds) + index * layout->hold.size;
    const uint64_t serial = memory_word(target, at + layout->hold.serial);
    const uint64_t object = memory_word(target, at + layout->hold.object);

    *hold = read_lock(target, at + layout->hold.address, at + layout->hold.mode);
    hold->site = memory_word(target, at + layout->hold.site);
    return serial && (!object || memory_word(target, object + layout->object_serial) == serial);
}

static void read_records(struct target *target, struct checked *checked)
{
    const struct checker_layout *layout = &checked->layout;
    uint64_t record = memory_word(target, (uintptr_t)layout->newest_thread);
    size_t budget = MAX_HOLDS;

    for (size_t count = 0; record && count < MAX_RECORDS;
         count++, record = memory_word(target, record + layout->thread.next)) {
        const uint8_t state = memory_byte(target, record + layout->thread.state);
        struct recorded_thread *thread = region_allocate(&checked->memory, 1, sizeof *thread);

        *thread =
            (struct recorded_thread){record, (pid_t)memory_u32(target, record + layout->thread.id),
                                     state == layout->thread.exited ? THREAD_HAS_EXITED
                                     : state == layout->thread.lost ? THREAD_LOST_IN_FORK
                                                                    : THREAD_IS_ALIVE,
                                     memory_word(target, record + layout->thread.fiber)};
        if (thread->liveness == THREAD_IS_ALIVE && state != layout->thread.alive)
            continue;
        pointer_table_set(&checked->threads, (uint64_t)thread->id, thread);
        if (thread->fiber)
            pointer_table_set(&checked->fibers, fiber_key(thread->fiber), thread);
        for (size_t i = count_holds(target, thread); budget && i-- > 0; budget--) {
            struct recorded_hold hold = {.thread = thread};

            if (!read_hold(target, thread, i, &hold.hold))
                continue;
            hold.next = pointer_table_get(&checked->holds, hold.hold.address);
            pointer_table_set(&checked->holds, hold.hold.address,
                              region_copy(&checked->memory, &hold, sizeof hold));
        }
    }
}

/* NULL if the target has no agent. */
static struct checked *checked_of(struct target *target)
{
    if (!target->checked) {
        const struct modules *modules = modules_of(target);
        struct checked *checked = region_allocate(&target->inspection->memory, 1, sizeof *checked);

        *checked = (struct checked){
            .threads = POINTER_TABLE, .fibers = POINTER_TABLE, .holds = POINTER_TABLE};
        for (size_t i = 0; i < modules->count && !checked->has_agent; i++) {
            uint32_t version = 0;
            const uint64_t layout =
                module_note_target(&modules->list[i], CHECKER_LAYOUT_NOTE, &version);

            checked->has_agent =
                version == CHECKER_LAYOUT_VERSION &&
                memory_read(target, layout, &checked->layout, sizeof checked->layout);
        }
        target->checked = checked;
    }
    if (target->checked->has_agent && !target->checked->is_read)
        read_records(target, target->checked);
    target->checked->is_read = true;
    return target->checked->has_agent ? target->checked : NULL;
}

void checked_forget(struct target *target)
{
    if (!target->checked)
        return;
    table_clear(&target->checked->threads);
    table_clear(&target->checked->fibers);
    table_clear(&target->checked->holds);
    region_free(&target->checked->memory);
    target->checked->is_read = false;
}

static const struct recorded_thread *record_of(struct target *target, pid_t inner_id)
{
    const struct checked *checked = checked_of(target);

    return checked ? pointer_table_get(&checked->threads, (uint64_t)inner_id) : NULL;
}

pid_t checked_id_of(struct task *task)
{
    if (!task->fiber)
        return task->inner_id;

    const struct checked *checked = checked_of(task->target);
    const struct recorded_thread *record =
        checked ? pointer_table_get(&checked->fibers, fiber_key(task->fiber->handle)) : NULL;
    return record ? record->id : 0;
}

/* Returns false if the agent knows of no wait. */
static bool read_open_wait(struct task *task, struct checked_hold *lock)
{
    struct target *target = task->target;
    const struct recorded_thread *thread = record_of(target, checked_id_of(task));
    const struct checker_layout *layout = &target->checked->layout;
    const uint32_t depth =
        thread ? memory_u32(target, thread->address + layout->thread.wait_depth) : 0;

    if (depth == 0 || depth > MAX_WAIT_DEPTH)
        return false;

    const uint64_t wait =
        thread->address + layout->thread.waits + (uint64_t)(depth - 1) * layout->wait.size;
    *lock = read_lock(target, wait + layout->wait.address, wait + layout->wait.mode);
    return true;
}

bool checked_read_wait(struct task *task)
{
    struct checked_hold lock;

    if (!read_open_wait(task, &lock) || !kind_is_foreign(lock.kind))
        return false;
    task->wait = (struct task_wait){true, lock.kind, lock.address, .reads = lock.reads};
    return true;
}

/* A thread that upgrades its hold on a libsync rwlock waits only for the others. */
static bool is_in_the_way(struct task *task, const struct recorded_hold *held)
{
    return held->hold.kind == task->wait.kind && held->hold.bit == task->wait.bit &&
           !(held->hold.reads && task->wait.reads) &&
           !(task->wait.kind == KIND_SYNC_RWLOCK && held->thread->id == checked_id_of(task));
}

static const struct recorded_hold *holds_on_lock_of(struct task *task)
{
    const struct checked *checked =
        task->wait.exists && !kind_is_idle(task->wait.kind) ? checked_of(task->target) : NULL;

    return checked ? pointer_table_get(&checked->holds, task->wait.address) : NULL;
}

void checked_add_holders(struct task *task)
{
    const struct holders *known = task->wait.holders;
    const struct recorded_hold *held =
        known && !known->is_inferred && !known->predates_fork ? NULL : holds_on_lock_of(task);
    const bool may_upgrade = task->wait.kind == KIND_SYNC_RWLOCK;
    const struct holders_key key = {task->wait.kind, task->wait.address,
                                    (uint64_t)(may_upgrade ? task->id : 0) << 16 |
                                        (uint64_t)task->wait.bit << 8 | task->wait.reads,
                                    -(uint64_t)task->target->id};
    bool is_new;

    if (!held)
        return;

    struct holders *holders = holders_shared(task->target->inspection, key, &is_new);
    for (; is_new && held && holders->liveness == THREAD_IS_ALIVE; held = held->next) {
        struct task *holder = held->thread->fiber
                                  ? fiber_at(task->target, held->thread->fiber)
                                  : target_task_by_id(task->target, held->thread->id);

        if (!is_in_the_way(task, held))
            continue;
        if (held->thread->liveness != THREAD_IS_ALIVE)
            *holders =
                (struct holders){.liveness = held->thread->liveness, .gone_id = held->thread->id};
        else if (holder)
            holders_add(holders, (struct holder){task->target, holder, (uint32_t)holders->count});
    }
    if (holders->count || holders->liveness != THREAD_IS_ALIVE)
        task->wait.holders = holders;
}

bool checked_sees_edge(struct task *task)
{
    struct checked_hold lock;

    return read_open_wait(task, &lock) && (task->wait.kind == KIND_JOIN || holds_on_lock_of(task));
}

bool checked_has_alarm(struct target *target)
{
    const struct checked *checked = checked_of(target);

    return checked &&
           (pid_t)memory_u32(target, (uintptr_t)checked->layout.alarm_process) == target->inner_id;
}

size_t checked_holds(struct target *target, pid_t inner_id, struct checked_hold *holds, size_t room)
{
    const struct recorded_thread *thread = record_of(target, inner_id);
    const size_t recorded = thread ? count_holds(target, thread) : 0;
    size_t count = 0;

    for (size_t i = 0; i < recorded; i++) {
        if (count == room)
            return count + recorded - i;
        count += read_hold(target, thread, i, &holds[count]);
    }
    return count;
}

struct finding_stack checked_site(struct target *target, uint64_t site)
{
    const struct checker_layout *layout = &target->checked->layout;
    const uint64_t first = memory_word(target, site + layout->stack.frames);
    const uint64_t size = memory_word(target, site + layout->stack.size);
    struct native_frame frames[MAX_SITE_DEPTH];
    struct native_stack stack = {frames, .is_complete = true};

    for (uint64_t left = layout->frame.size ? size / layout->frame.size : 0, steps = 0;
         left-- > 0 && steps < MAX_SITE_DEPTH; steps++) {
        const uint64_t frame = first + left * layout->frame.size;
        const uint64_t module = memory_word(target, frame + layout->frame.module);
        const uint64_t pc = memory_word(target, frame + layout->frame.address);

        if (!pc && !module)
            stack.is_complete = false;
        else if (!module || !memory_word(target, module + layout->module.function))
            frames[stack.depth++] = (struct native_frame){.pc = pc};
    }
    return names_of_stack(target, &stack, NULL);
}
