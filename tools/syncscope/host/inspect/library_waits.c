/*
 * The waits of libraries that make their own futex calls: C++, Rust, Abseil, GLib and OpenMP. They
 * are known by the functions on the stack. None of their locks records an owner.
 */
#include <linux/futex.h>

#include "host/inspect/checked.h"
#include "host/inspect/holders.h"
#include "host/inspect/memory.h"
#include "host/inspect/modules.h"
#include "host/inspect/names.h"
#include "host/inspect/unwind.h"
#include "host/inspect/waits.h"
#include "model/futex_signs.h"

enum {
    FRAMES_TO_READ = 10,

    ABSL_HAS_WAITERS = 4, /* in a Mutex's word, whose upper bits then point at a waiter */
    ABSL_LOW_BITS = 0xff, /* a thread's record is aligned to leave these free */
    ABSL_STACK_SIZE = 2048,
};

static bool frame_shows(struct task *task, size_t frame, size_t sign)
{
    const uint64_t pc = task->stack.frames[frame].pc;

    /* A module counts only if it has made the call, itself or through syscall(). */
    return futex_signs[sign].function ? names_include(task->target, pc, futex_signs[sign].function)
                                      : frame < 2 && module_is_named(module_at(task->target, pc),
                                                                     futex_signs[sign].module);
}

/* The first sign that any of the innermost frames shows decides. */
static enum kind kind_from_stack(struct task *task, uint32_t expected)
{
    const size_t depth = task_stack(task)->depth;

    for (size_t sign = 0; sign < futex_sign_count; sign++) {
        for (size_t frame = 0;
             frame < depth && frame < FRAMES_TO_READ &&
             !task->stack.frames[frame].is_signal_frame &&
             (!futex_signs[sign].expected || futex_signs[sign].expected == expected);
             frame++) {
            if (frame_shows(task, frame, sign))
                return futex_signs[sign].kind;
        }
    }
    return KIND_FUTEX;
}

/*
 * An Abseil thread sleeps on a word of its own record. The mutex is the one, of those that its
 * stack points at, whose circular queue has that record. A record starts with its link to the next.
 */
static uint64_t find_absl_mutex(struct task *task, uint64_t word)
{
    struct target *target = task->target;
    struct table *queues = &target->absl_queues;
    const uint64_t own = word & ~(uint64_t)ABSL_LOW_BITS;

    for (uint64_t at = 0; at < ABSL_STACK_SIZE && !pointer_table_get(queues, own); at += 8) {
        const uint64_t mutex = memory_word(target, task_sp(task) + at);
        const uint64_t state = mutex % 8 ? 0 : memory_word(target, mutex);
        uint64_t record = state & ABSL_HAS_WAITERS ? state & ~(uint64_t)ABSL_LOW_BITS : 0;

        for (size_t steps = 0; record && !(record & ABSL_LOW_BITS) && steps <= target->task_count &&
                               !pointer_table_get(queues, record);
             steps++, record = memory_word(target, record))
            pointer_table_set(queues, record, (void *)(uintptr_t)mutex);
    }
    return (uintptr_t)pointer_table_get(queues, own);
}

bool read_library_wait(struct task *task, struct futex_wait futex)
{
    if (futex.command == FUTEX_LOCK_PI) {
        task->wait.kind = KIND_PI_FUTEX;
        task->wait.holders =
            holders_by_id(task, (pid_t)(memory_u32(task->target, futex.word) & FUTEX_TID_MASK));
        wait_end_if_handed_over(task, futex);
        return true;
    }
    if (checked_read_wait(task))
        return true;
    if (!task->target->inspection->wants_stacks)
        return false;
    task->wait.kind = kind_from_stack(task, futex.expected);
    if (task->wait.kind == KIND_ABSL_MUTEX) {
        const uint64_t mutex = find_absl_mutex(task, futex.word);

        task->wait.address = mutex ? mutex : futex.word;
    }
    /* A writer sleeps on the second word of a Rust RwLock. */
    for (size_t frame = 0; task->wait.kind == KIND_RUST_LOCK && frame < task->stack.depth &&
                           frame < FRAMES_TO_READ && task->wait.address == futex.word;
         frame++) {
        if (names_include(task->target, task->stack.frames[frame].pc, "::write_contended"))
            task->wait.address -= 4;
    }
    return task->wait.kind != KIND_FUTEX;
}
