/*
 * The waits inside glibc. A stripped or static libc has no name for most of its functions, so an
 * object is known by the futex call, and by having every field in a state that fits that call. An
 * object of any other layout stays a plain futex, and can be in no finding.
 */
#include <linux/futex.h>

#include "base/text.h"
#include "host/inspect/holders.h"
#include "host/inspect/memory.h"
#include "host/inspect/modules.h"
#include "host/inspect/references.h"
#include "host/inspect/unwind.h"
#include "host/inspect/waits.h"

/* These are the layouts of x86-64. The first two are ABI, because of their static initializers. */

struct glibc_mutex {
    uint32_t lock, count;
    int32_t owner;
    uint32_t users, kind;
};

struct glibc_rwlock {
    uint32_t readers, writers, phase_futex, writers_futex;
    uint64_t zero;
    int32_t writer;
    uint32_t shared;
    uint64_t unused[2];
    uint32_t flags;
};

struct glibc_barrier {
    uint32_t arrived, round, count;
};

enum {
    CONTENDED = 2, /* the word of a simple lock that has sleepers */

    MUTEX_RECURSIVE = 1,
    MUTEX_ROBUST = 16,
    MUTEX_INHERITS = 32,
    MUTEX_HAS_CEILING = 64,
    MUTEX_SHARED = 128,
    MUTEX_KIND_BITS = 0x3f3,
    BELOW_CEILING = (1 << 19) - 1,

    RWLOCK_WRITE_PHASE = 1,
    RWLOCK_WRITE_LOCKED = 2,
    RWLOCK_READERS_QUEUE = 4,
    RWLOCK_READER_SHIFT = 3,
    RWLOCK_PREFERS_WRITERS = 2,

    FILE_DESCRIPTOR = 112, /* offsets in a FILE */
    FILE_LOCK = 136,
    FILE_SIZE = 224, /* fopen() puts the lock just after that */

    CONTROL_BLOCK_SIZE = 0x900,
    NEAR_STACK_TOP = 512,
};

/* The outermost exported function among glibc's frames at the top of the stack, or "". */
static const char *glibc_entry(struct task *task)
{
    const struct native_stack *stack = task_stack(task);
    const char *entry = "";

    for (size_t i = 0; i < stack->depth && !stack->frames[i].is_signal_frame; i++) {
        struct target_module *module = module_at(task->target, stack->frames[i].pc);

        if (!module_is_glibc(module))
            break;

        const char *name = module_export_at(module, stack->frames[i].pc);
        entry = name ? name : entry;
    }
    return entry;
}

/* Returns the owner of a held mutex of that kind, or 0 if the memory is no such mutex. */
static pid_t mutex_owner_at(struct target *target, uint64_t address, uint32_t *kind)
{
    struct glibc_mutex mutex;

    if (address % 4 || !memory_read(target, address, &mutex, sizeof mutex) ||
        (mutex.kind & ~(uint32_t)MUTEX_KIND_BITS) || !mutex.lock || !mutex.users ||
        mutex.owner <= 0 || mutex.owner > HIGHEST_ID)
        return 0;
    *kind = mutex.kind;
    if (mutex.kind & (MUTEX_ROBUST | MUTEX_INHERITS))
        return (pid_t)(mutex.lock & FUTEX_TID_MASK);
    return (mutex.kind & 3) == MUTEX_RECURSIVE || mutex.count <= 1 ? mutex.owner : 0;
}

static bool read_mutex(struct task *task, struct futex_wait futex)
{
    uint32_t kind = 0;
    const pid_t owner = mutex_owner_at(task->target, futex.word, &kind);
    const bool fits_call = kind & MUTEX_INHERITS ? futex.command == FUTEX_LOCK_PI
                           : kind & MUTEX_ROBUST ? (futex.expected & FUTEX_WAITERS) != 0
                           : kind & MUTEX_HAS_CEILING
                               ? (futex.expected & BELOW_CEILING) == CONTENDED
                               : futex.expected == CONTENDED;

    if (!owner || !fits_call || (futex.command == FUTEX_WAIT_BITSET && !task->wait.has_deadline) ||
        task->wait.is_shared != ((kind & (MUTEX_SHARED | MUTEX_ROBUST)) != 0))
        return false;
    task->wait.kind = KIND_MUTEX;
    if (module_is_named(module_at(task->target, futex.word), "ld-"))
        task->wait.name = "dynamic-loader";
    task->wait.holders = holders_by_id(task, owner);
    if (kind & (MUTEX_ROBUST | MUTEX_INHERITS))
        wait_end_if_handed_over(task, futex);
    return true;
}

struct refused_mutex {
    struct task *task;
    uint64_t address;
    pid_t owner;
};

/* The thread also refers to the mutexes that it holds, so one that another thread holds is
 * likelier. */
static void consider_mutex(void *context, uint64_t address)
{
    struct refused_mutex *best = context;
    uint32_t kind = 0;
    const pid_t owner = mutex_owner_at(best->task->target, address, &kind);

    if (owner && (kind & MUTEX_INHERITS) && (!best->owner || best->owner == best->task->inner_id))
        *best = (struct refused_mutex){best->task, address, owner};
}

/*
 * When the kernel refuses a priority-inheriting lock as a deadlock, glibc sleeps for ever on a word
 * of its own stack. The mutex can then only be guessed.
 */
static bool read_refused_mutex(struct task *task, struct futex_wait futex)
{
    struct inspection *inspection = task->target->inspection;
    struct refused_mutex best = {.task = task};

    if (futex.expected || task->wait.has_deadline || futex.word - task_sp(task) > NEAR_STACK_TOP ||
        !inspection->wants_stacks || strstr(glibc_entry(task), "wait"))
        return false;
    for (size_t frame = 0; frame < task->stack.depth; frame++)
        frame_visit_references(task, frame, true, consider_mutex, &best);
    if (!best.owner)
        return false;
    task->wait.kind = KIND_MUTEX;
    task->wait.address = best.address;

    const struct holders *holders = holders_by_id(task, best.owner);
    if (holders) {
        task->wait.holders = region_copy(&inspection->memory, holders, sizeof *holders);
        task->wait.holders->is_inferred = true;
    }
    return true;
}

static const char *stream_name(struct task *task, uint64_t lock)
{
    static const char *const standard[][2] = {
        {"_IO_2_1_stdin_", "stdin"}, {"_IO_2_1_stdout_", "stdout"}, {"_IO_2_1_stderr_", "stderr"}};
    struct target *target = task->target;
    struct target_module *module = module_at(target, lock);

    if (memory_word(target, lock - FILE_SIZE + FILE_LOCK) == lock)
        return region_format(&target->inspection->report_memory, "fd-%d",
                             (int)memory_u32(target, lock - FILE_SIZE + FILE_DESCRIPTOR));
    for (size_t i = 0; module_is_glibc(module) && i < sizeof standard / sizeof *standard; i++) {
        if (memory_word(target, module_export(module, standard[i][0]) + FILE_LOCK) == lock)
            return standard[i][1];
    }
    return NULL;
}

/* It is a word, a depth, and its owner's thread pointer. */
static bool read_stream_lock(struct task *task, struct futex_wait futex)
{
    const uint64_t owner = memory_word(task->target, futex.word + 8);

    if (futex.expected != CONTENDED || task->wait.is_shared || futex.word % 8 || !owner)
        return false;

    /* The control block of a thread that has ended may have been unmapped. */
    const char *name = stream_name(task, futex.word);
    if (!name && !memory_has_control_block(task->target, owner))
        return false;
    task->wait.kind = KIND_STREAM_LOCK;
    task->wait.name = name;
    task->wait.holders = holders_by_pointer(task, owner);
    return true;
}

static bool is_glibcs_frame(struct target *target, const struct native_frame *frame)
{
    return !frame->is_signal_frame &&
           (modules_of(target)->is_static || module_is_glibc(module_at(target, frame->pc)));
}

/* Whether a call of glibc that begins at that frame, or further out, has the lock in hand. */
static bool glibc_frames_use(struct task *task, size_t first, uint64_t lock)
{
    const struct native_stack *stack = task_stack(task);

    for (size_t i = first; i < stack->depth; i++) {
        const bool has_registers = i > first && stack->frames[i - 1].is_signal_frame;

        /* The outermost frames of every thread are glibc's, and take no lock. */
        if (is_glibcs_frame(task->target, &stack->frames[i]) &&
            !(stack->is_complete && i + 2 >= stack->depth) &&
            (frame_refers_to(task, i, lock) ||
             (has_registers && frame_refers_to(task, i - 1, lock))))
            return true;
    }
    return false;
}

static bool interrupted_code_uses(struct task *task, uint64_t lock)
{
    const struct native_stack *stack = task_stack(task);

    for (size_t i = 0; i < stack->depth; i++) {
        if (stack->frames[i].is_signal_frame)
            return glibc_frames_use(task, i, lock);
    }
    return false;
}

/* The interrupted code may only have been about to take the lock, which another thread holds. */
static bool another_task_may_hold(const struct task *waiter, uint64_t lock)
{
    for (size_t i = 0; i < waiter->target->task_count; i++) {
        struct task *task = waiter->target->tasks[i];
        const bool waits_too = task->state.call.number == waiter->state.call.number &&
                               task->state.call.arguments[0] == lock;

        if (!waits_too && glibc_frames_use(task, 0, lock))
            return true;
    }
    return false;
}

static size_t count_living(const struct target *target, size_t most)
{
    size_t count = 0;

    for (size_t i = 0; i < target->task_count && count < most; i++)
        count += !task_has_ended(target->tasks[i]);
    return count;
}

/* A lock that is only a word, such as malloc's. So is a mutex whose owner has not been stored. */
static bool read_bare_lock(struct task *task, struct futex_wait futex)
{
    struct target *target = task->target;

    if (futex.expected != CONTENDED)
        return false;
    task->wait.kind = starts_with(glibc_entry(task), "pthread_") ? KIND_MUTEX : KIND_LIBC_LOCK;
    if (task->wait.is_shared || memory_u32(target, futex.word) != CONTENDED)
        return true;
    if (interrupted_code_uses(task, futex.word)) {
        task->wait.holders = holders_of_task(task);
        task->wait.holders->is_interrupted = true;
        task->wait.holders->is_inferred = another_task_may_hold(task, futex.word);
    } else if (target->is_forked && count_living(target, 2) == 1) {
        task->wait.holders = holders_gone(target->inspection, THREAD_LOST_IN_FORK, 0);
    }
    return true;
}

static bool read_barrier(struct task *task, struct futex_wait futex)
{
    struct glibc_barrier barrier;

    if (futex.word % 8 != 4 ||
        !memory_read(task->target, futex.word - 4, &barrier, sizeof barrier) || barrier.count < 2 ||
        barrier.round != futex.expected || barrier.round % barrier.count ||
        barrier.arrived - barrier.round - 1 >= barrier.count - 1)
        return false;
    task->wait.kind = KIND_BARRIER;
    task->wait.address -= 4;
    return true;
}

static bool read_once(struct task *task, struct futex_wait futex)
{
    /* The bits above these count the forks. */
    if ((futex.expected & 3) != 1 || task->wait.is_shared)
        return false;
    task->wait.kind = KIND_ONCE;
    return true;
}

/* The kernel clears a word of a thread's control block when the thread ends. It was once its id. */
static bool read_join(struct task *task, struct futex_wait futex)
{
    struct target *target = task->target;
    uint64_t block = 0;

    if (!task->wait.is_shared || !futex.expected)
        return false;
    for (uint64_t at = futex.word & ~(uint64_t)15; !block && futex.word - at < CONTROL_BLOCK_SIZE;
         at -= 16)
        block = is_thread_pointer(target, at) ? at : 0;
    if (!block)
        return false;
    task->wait.kind = KIND_JOIN;
    task->wait.is_shared = false;

    /* A thread that is not on the list cannot be part of a hang yet, so the wait has no edge. */
    struct task *joined = target_task_by_pointer(target, block);
    task->wait.holders = joined ? holders_of_task(joined) : NULL;
    return true;
}

static bool read_rwlock(struct task *task, struct futex_wait futex)
{
    const uint32_t queued = RWLOCK_READERS_QUEUE | RWLOCK_WRITE_LOCKED;
    const bool is_queued_reader = (futex.expected & 7) == queued;
    const uint64_t address = (futex.word & ~(uint64_t)7) - (is_queued_reader ? 0 : 8);
    struct glibc_rwlock rwlock;

    if ((!is_queued_reader && futex.expected != 2 && futex.expected != 3) ||
        !memory_read(task->target, address, &rwlock, sizeof rwlock) || rwlock.zero ||
        rwlock.shared != task->wait.is_shared || rwlock.flags > RWLOCK_PREFERS_WRITERS ||
        (is_queued_reader && rwlock.flags != RWLOCK_PREFERS_WRITERS) ||
        !(rwlock.readers & (RWLOCK_WRITE_PHASE | RWLOCK_WRITE_LOCKED)) || rwlock.writer < 0 ||
        rwlock.writer > HIGHEST_ID)
        return false;
    task->wait.kind = KIND_RWLOCK;
    task->wait.address = address;
    task->wait.reads = is_queued_reader || (futex.word % 8 == 0 && futex.expected == 3);
    task->wait.holders = holders_by_id(task, rwlock.writer);
    return true;
}

uint32_t glibc_rwlock_readers(struct task *task)
{
    return memory_u32(task->target, task->wait.address) >> RWLOCK_READER_SHIFT;
}

/* It is its value, its number of waiters, and the futex flag that it does not use. */
bool glibc_is_semaphore_wait(struct task *task, struct futex_wait futex)
{
    return futex.command == FUTEX_WAIT_BITSET && !futex.expected && futex.word % 8 == 0 &&
           memory_u32(task->target, futex.word + 4) - 1 < HIGHEST_ID &&
           memory_u32(task->target, futex.word + 8) ==
               (task->wait.is_shared ? FUTEX_PRIVATE_FLAG : 0);
}

static bool read_semaphore(struct task *task, struct futex_wait futex)
{
    if (!glibc_is_semaphore_wait(task, futex))
        return false;
    task->wait.kind = KIND_SEMAPHORE;
    return true;
}

/* Its two futex words follow a count of its waiters. glibc 2.41 moved them from 40 to 32. */
static uint64_t condvar_of(struct task *task, uint64_t words)
{
    return words - (stack_top_points_at(task, words - 32) ? 32 : 40);
}

static bool read_condvar(struct task *task, struct futex_wait futex)
{
    const uint64_t words = futex.word & ~(uint64_t)7;

    if (memory_u32(task->target, words - 4) >> 3 == 0)
        return false;
    task->wait.kind = KIND_CONDVAR;
    task->wait.address = condvar_of(task, words);
    return true;
}

/* It waits on the count of the waiters, in which it has set a flag. */
static bool read_condvar_destruction(struct task *task, struct futex_wait futex)
{
    if (!(futex.expected & 4) || !task->target->inspection->wants_stacks ||
        strcmp(glibc_entry(task), "pthread_cond_destroy") != 0)
        return false;
    task->wait.kind = KIND_CONDVAR;
    task->wait.destroys = true;
    task->wait.address = condvar_of(task, futex.word + 4);
    return true;
}

bool read_glibc_wait(struct task *task, struct futex_wait futex)
{
    if (!futex.is_glibcs)
        return false;
    switch (futex.command) {
    case FUTEX_WAIT:
        return read_stream_lock(task, futex) || read_mutex(task, futex) ||
               read_barrier(task, futex) || read_condvar_destruction(task, futex) ||
               read_bare_lock(task, futex) || read_once(task, futex);
    case FUTEX_WAIT_BITSET:
        return read_join(task, futex) || read_mutex(task, futex) || read_rwlock(task, futex) ||
               read_semaphore(task, futex) || read_refused_mutex(task, futex) ||
               read_condvar(task, futex);
    default:
        return read_mutex(task, futex);
    }
}
