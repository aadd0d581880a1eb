/* Python's waits: for the GIL, and for the locks of the threading module. */
#include <string.h>

#include "host/inspect/holders.h"
#include "host/inspect/memory.h"
#include "host/inspect/python.h"
#include "host/inspect/waits.h"

enum {
    GIL_HOLDER = 8, /* the state of the thread that took it last */
    GIL_LOCKED = 16,
    GIL_SWITCHES = 24,
    GIL_CONDVAR = 32,
    CONDVAR_SIZE = 48,

    LOCK_HAS_SLEEPERS = 3,
    RLOCK_OWNER = 24,
    SEARCHED_STACK = 2048,
};

/* The waiter wakes every 5 ms to ask the holder to let go, but never gives up. */
static bool read_gil_wait(struct task *task, const struct python *python, uint64_t word)
{
    struct target *target = task->target;

    for (size_t i = 0; i < python->gil_count; i++) {
        const uint64_t gil = python->gils[i];

        if (word - (gil + GIL_CONDVAR) >= CONDVAR_SIZE)
            continue;

        const uint64_t state = memory_word(target, gil + GIL_HOLDER);
        struct task *holder =
            target_task_by_id(target, (pid_t)memory_word(target, state + python->layout.thread.id));
        task->wait =
            (struct task_wait){true, KIND_PYTHON_GIL, gil, .serial_address = gil + GIL_SWITCHES,
                               .serial = memory_word(target, gil + GIL_SWITCHES)};
        /* A new holder sets the flag first, and its own state a moment later. */
        if (memory_u32(target, gil + GIL_LOCKED) == 1 && holder && holder != task)
            task->wait.holders = holders_of_task(holder);
        return true;
    }
    return false;
}

static bool is_awaited_lock(struct target *target, uint64_t object, uint64_t word)
{
    const uint64_t state = memory_word(target, object + PYTHON_LOCK_STATE);

    return (state == word ||
            (target->python->layout.minor > 12 && (state & 0xff) == LOCK_HAS_SLEEPERS)) &&
           python_is_lock(memory_of_target(target), object);
}

/* The C functions of the call have a pointer to the lock's object, or to its state. */
static uint64_t find_lock(struct task *task, uint64_t word)
{
    for (uint64_t at = 0; at < SEARCHED_STACK; at += 8) {
        const uint64_t pointer = memory_word(task->target, task_sp(task) + at);

        if (is_awaited_lock(task->target, pointer, word))
            return pointer;
        if (is_awaited_lock(task->target, pointer - PYTHON_LOCK_STATE, word))
            return pointer - PYTHON_LOCK_STATE;
    }
    return 0;
}

static uint64_t number_of(struct target *target, uint64_t object, const char *attribute)
{
    const struct python_layout *layout = &target->python->layout;

    return python_number(target, layout, python_attribute(target, layout, object, attribute));
}

static bool read_thread_join(struct task *task, const struct python_frame *frame)
{
    struct target *target = task->target;

    if (!python_frame_is(frame, "Thread.join") &&
        !python_frame_is(frame, "Thread._wait_for_tstate_lock"))
        return false;

    struct task *joined = target_task_by_id(
        target, (pid_t)number_of(target, python_self(target, frame), "_native_id"));
    task->wait.kind = KIND_JOIN;
    task->wait.holders = joined && joined != task ? holders_of_task(joined) : NULL;
    return true;
}

/* Before it exits, Python waits for every thread that is not a daemon. */
static bool read_shutdown(struct task *task, const struct python_frame *frame)
{
    struct target *target = task->target;

    if (!python_frame_is(frame, "_shutdown"))
        return false;

    struct holders *holders = holders_new(target->inspection);
    for (size_t i = 0; i < target->task_count; i++) {
        const uint64_t thread =
            target->tasks[i] == task ? 0 : python_thread_object(target->tasks[i]);

        if (thread && python_attribute(target, &target->python->layout, thread, "_daemonic") &&
            !number_of(target, thread, "_daemonic"))
            holders_add(holders,
                        (struct holder){target, target->tasks[i], (uint32_t)holders->count});
    }
    task->wait.kind = KIND_JOIN;
    task->wait.is_at_exit = true;
    task->wait.holders = holders->count ? holders : NULL;
    return true;
}

static bool read_import_lock(struct task *task, const struct python_frame *frame)
{
    struct target *target = task->target;
    const struct python_layout *layout = &target->python->layout;
    const uint64_t lock = python_self(target, frame);
    char module[PYTHON_TEXT_SIZE];

    if (strcmp(frame->place.function, "_ModuleLock.acquire") != 0 ||
        !strstr(frame->place.file, "importlib"))
        return false;
    python_text(memory_of_target(target), layout, python_attribute(target, layout, lock, "name"),
                module);
    task->wait.kind = KIND_PYTHON_LOCK;
    task->wait.address = lock;
    task->wait.name = region_format(&target->inspection->report_memory, "\"import %s\"", module);
    task->wait.holders = holders_by_pointer(task, number_of(target, lock, "owner"));
    return true;
}

/* The name of a global variable, in the module of any of the task's frames, that has the lock. */
static const char *global_name(struct task *task, uint64_t lock)
{
    struct target *target = task->target;
    const struct python_layout *layout = &target->python->layout;
    char name[PYTHON_TEXT_SIZE] = "";
    uint64_t searched = 0;

    for (struct python_frames frames = {.task = task}; !*name && python_next_frame(&frames);) {
        const uint64_t globals = memory_word(target, frames.frame.address + layout->frame.globals);

        if (globals != searched)
            python_text(memory_of_target(target), layout,
                        python_key_of(target, layout, globals, lock), name);
        searched = globals;
    }
    return *name ? region_format(&target->inspection->report_memory, "%s", name) : NULL;
}

static bool read_lock_wait(struct task *task, uint64_t word)
{
    struct target *target = task->target;
    struct python_frames frames = {.task = task};

    if (!python_next_frame(&frames))
        return false;
    if (read_thread_join(task, &frames.frame) || read_shutdown(task, &frames.frame) ||
        read_import_lock(task, &frames.frame))
        return true;

    const uint64_t lock = find_lock(task, word);
    if (!lock)
        return false;
    task->wait.address = lock;
    /* Conditions, events and queues give each waiter a lock to sleep on. */
    if (python_frame_is(&frames.frame, "Condition.wait")) {
        task->wait.kind = KIND_CONDVAR;
        if (python_next_frame(&frames) &&
            strstr(frames.frame.place.file, "concurrent/futures/_base.py"))
            task->wait.kind = KIND_FUTURE;
        return true;
    }
    task->wait.kind = KIND_PYTHON_LOCK;
    task->wait.name = global_name(task, lock);
    if (python_has_type(memory_of_target(target), lock, "_thread.RLock"))
        task->wait.holders = holders_by_pointer(task, memory_word(target, lock + RLOCK_OWNER));
    return true;
}

bool read_python_wait(struct task *task, struct futex_wait futex)
{
    const struct python *python = python_of(task->target);

    return python->is_known && !task->wait.is_shared &&
           (read_gil_wait(task, python, futex.word) ||
            (futex.is_glibcs && glibc_is_semaphore_wait(task, futex) &&
             read_lock_wait(task, futex.word)));
}
