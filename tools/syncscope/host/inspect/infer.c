#include "host/inspect/infer.h"

#include "host/inspect/holders.h"
#include "host/inspect/modules.h"
#include "host/inspect/python.h"
#include "host/inspect/references.h"
#include "host/inspect/unwind.h"

/* How good a suspect a task with a reference to the lock is. Only the best kind is kept. */
enum suspicion {
    SUSPECT_NONE,
    SUSPECT_JOINS, /* a thread that joins the others often owns their data, but seldom locks it */
    SUSPECT_REFERS,
    SUSPECT_WAITS_FOR_LOCK,
    SUSPECT_IN_WITH_BLOCK, /* of Python */
    SUSPECT_WAITS_IN_WITH_BLOCK,
};

enum {
    ARC_HEADER_SIZE = 16 /* Rust code may keep only the pointer to an Arc's counts */
};

struct wanted_lock {
    struct holders *holders;
    enum suspicion suspicion;
    const struct task *last_suspect;

    /* The waiter whose own stack refers to the lock most often, in case it has locked twice. */
    struct task *likeliest_waiter;
    size_t most_references, references;
    const struct task *counted;
};

struct inference {
    struct table wanted; /* by address */
    uint64_t lowest, highest;
    bool has_global;
    struct task *task; /* whose references are being visited */
    enum suspicion suspicion;
};

static bool waits_for_lock(const struct task *task)
{
    return task->wait.exists && !kind_is_idle(task->wait.kind);
}

static bool needs_guess(const struct task *task)
{
    return waits_for_lock(task) && task->has_stayed && !task->wait.holders &&
           task->wait.kind != KIND_FILE_LOCK && task->wait.kind != KIND_PYTHON_GIL;
}

static void add_wanted(struct inference *inference, uint64_t address, struct wanted_lock *lock)
{
    pointer_table_set(&inference->wanted, address, lock);
    inference->lowest = address < inference->lowest ? address : inference->lowest;
    inference->highest = address > inference->highest ? address : inference->highest;
}

static void want_lock_of(struct inference *inference, struct task *task)
{
    struct inspection *inspection = task->target->inspection;

    if (pointer_table_get(&inference->wanted, task->wait.address))
        return;

    struct wanted_lock *lock = region_allocate(&inspection->memory, 1, sizeof *lock);
    lock->holders = holders_new(inspection);
    lock->holders->is_inferred = true;
    lock->likeliest_waiter = task;
    add_wanted(inference, task->wait.address, lock);
    if (task->wait.kind == KIND_RUST_LOCK &&
        !pointer_table_get(&inference->wanted, task->wait.address - ARC_HEADER_SIZE) &&
        !module_at(task->target, task->wait.address))
        add_wanted(inference, task->wait.address - ARC_HEADER_SIZE, lock);
    /* Only libgomp knows the lock of an unnamed critical section. Its holder has called this. */
    struct target_module *module = module_at(task->target, task->wait.address);
    if (task->wait.kind == KIND_OPENMP_LOCK && module_is_named(module, "libgomp"))
        add_wanted(inference, module_export(module, "GOMP_critical_start"), lock);
    inference->has_global |= module != NULL;
}

static void count_own_reference(struct wanted_lock *lock, struct task *waiter)
{
    lock->references = lock->counted == waiter ? lock->references + 1 : 1;
    lock->counted = waiter;
    if (lock->references > lock->most_references) {
        lock->most_references = lock->references;
        lock->likeliest_waiter = waiter;
    }
}

static void note_reference(void *context, uint64_t address)
{
    const struct inference *inference = context;
    struct task *task = inference->task;
    struct wanted_lock *lock = address >= inference->lowest && address <= inference->highest
                                   ? pointer_table_get(&inference->wanted, address)
                                   : NULL;

    if (!lock)
        return;
    if (task->wait.exists && pointer_table_get(&inference->wanted, task->wait.address) == lock) {
        count_own_reference(lock, task);
        return;
    }
    if (inference->suspicion > lock->suspicion)
        *lock = (struct wanted_lock){lock->holders, .suspicion = inference->suspicion};
    else if (inference->suspicion < lock->suspicion || lock->last_suspect == task)
        return;
    if (!lock->last_suspect)
        lock->holders->count = 0;
    lock->last_suspect = task;
    holders_add(lock->holders, (struct holder){task->target, task, (uint32_t)lock->holders->count});
}

static void visit_task(struct inference *inference, struct task *task)
{
    inference->task = task;
    inference->suspicion =
        waits_for_lock(task) ? SUSPECT_WAITS_IN_WITH_BLOCK : SUSPECT_IN_WITH_BLOCK;
    if (!task->fiber)
        python_visit_references(task, PYTHON_OPERANDS, note_reference, inference);
    inference->suspicion = waits_for_lock(task) ? SUSPECT_WAITS_FOR_LOCK
                           : task->wait.exists && task->wait.kind == KIND_JOIN ? SUSPECT_JOINS
                                                                               : SUSPECT_REFERS;
    if (!task->fiber)
        python_visit_references(task, PYTHON_LOCALS, note_reference, inference);
    for (size_t frame = 0; frame < task_stack(task)->depth; frame++)
        frame_visit_references(task, frame, inference->has_global, note_reference, inference);
}

/* With no other suspect, and no thread that could be at work under the lock. */
static void blame_nobody_else(struct wanted_lock *lock, const struct target *target)
{
    lock->holders->is_last_resort = true;
    if (target->is_forked && target->task_count == 1)
        lock->holders->liveness = THREAD_LOST_IN_FORK;
    else if (lock->likeliest_waiter)
        holders_add(lock->holders,
                    (struct holder){lock->likeliest_waiter->target, lock->likeliest_waiter, 0});
}

/* A lock whose holder one waiter has shown, as by being its signal handler, has it for all. */
static void share_known_holders(struct target *target)
{
    struct table known = POINTER_TABLE;

    for (size_t i = 0; i < target->task_count; i++) {
        const struct task_wait *wait = &target->tasks[i]->wait;

        if (wait->holders && wait->holders->is_interrupted)
            pointer_table_set(&known, wait->address, holders_of_task(target->tasks[i]));
    }
    for (size_t i = 0; i < target->task_count; i++) {
        struct task *task = target->tasks[i];

        if (needs_guess(task) &&
            (task->wait.holders = pointer_table_get(&known, task->wait.address)))
            task->wait.holders->is_inferred = true;
    }
    table_clear(&known);
}

void infer_holders(struct target *target)
{
    struct inference inference = {POINTER_TABLE, .lowest = UINT64_MAX};
    bool all_wait = !target->has_parker; /* a fiber that is not parked in libsync is not seen */
    struct task *task;

    share_known_holders(target);
    for (size_t i = 0; (task = target_task_at(target, i)); i++) {
        if (needs_guess(task))
            want_lock_of(&inference, task);
        all_wait &=
            task_has_ended(task) || needs_guess(task) || (task->wait.holders && task->has_stayed);
    }
    for (size_t i = 0; inference.wanted.count && (task = target_task_at(target, i)); i++)
        visit_task(&inference, task);
    for (size_t i = 0; (task = target_task_at(target, i)); i++) {
        struct wanted_lock *lock =
            needs_guess(task) ? pointer_table_get(&inference.wanted, task->wait.address) : NULL;

        if (lock && !lock->holders->count && all_wait && !task->wait.is_shared)
            blame_nobody_else(lock, target);
        if (lock && (lock->holders->count || lock->holders->liveness != THREAD_IS_ALIVE))
            task->wait.holders = lock->holders;
    }
    table_clear(&inference.wanted);
}
