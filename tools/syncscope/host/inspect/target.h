/*
 * A process as an inspection sees it, from /proc (live.h) or from a core file (core.h). It is
 * called a target, and each of its threads and parked fibers (fibers.h) a task. Nothing that is
 * read from one is trusted.
 */
#ifndef SYNCSCOPE_HOST_INSPECT_TARGET_H
#define SYNCSCOPE_HOST_INSPECT_TARGET_H

#include <signal.h>

#include "base/proc.h"
#include "model/alloc.h"
#include "model/kinds.h"

/* x86-64's general registers, by their numbers in DWARF. */
enum {
    REGISTER_FP = 6,
    REGISTER_SP = 7,
    REGISTER_PC = 16,
    REGISTER_COUNT,
};

enum {
    HIGHEST_ID = 1 << 22 /* of a thread, on any Linux */
};

struct registers {
    uint64_t values[REGISTER_COUNT];
    uint32_t known; /* a bit for each. /proc gives only SP and PC */
};

/* Where a task is at one moment. */
struct task_state {
    char letter;              /* as in ps: R, S, D, T, t or Z. A task that has gone is Z too */
    struct proc_syscall call; /* with x86-64's number: see calls.h */
    struct registers registers;
    uint64_t switches; /* grows whenever it has run and has stopped running again */
};

struct native_frame {
    uint64_t pc; /* within the instruction that it is running, which is mostly a call */
    uint64_t sp;
    bool is_signal_frame;
};

struct native_stack {
    struct native_frame *frames; /* innermost first */
    size_t depth;
    bool is_complete;
    uint64_t sp_offset; /* to add to each frame's `sp`, since fibers that are alike share frames */
};

/* What a task waits for. */
struct task_wait {
    bool exists;
    enum kind kind;
    uint64_t address; /* of the object in the target, or else a number that tells it apart */
    uint8_t bit;
    const char *name; /* if it is not a variable's; or NULL */
    bool reads, has_deadline;
    bool is_shared;         /* another process may be able to end it */
    bool is_in_parking_lot; /* a pthread object that has the layout of libsync-pthread.so */
    bool destroys;          /* a condvar, whose waiters it must wait for */
    bool is_at_exit;        /* the process is on its way out */
    uint64_t serial_address, serial; /* a word that stays the same throughout one wait; or 0 */
    struct holders *holders;         /* or NULL if nobody is known: see holders.h */
};

struct task {
    struct target *target;
    pid_t id;            /* in our PID namespace. A fiber's is negative, and is made up */
    pid_t inner_id;      /* in its own, which is what its locks record. A fiber's is 0 */
    struct fiber *fiber; /* NULL for a thread */
    const char *name;
    struct task_state state;
    uint64_t thread_pointer; /* or 0. See target_task_by_pointer() */

    bool is_unwound;
    struct native_stack stack; /* see task_stack() */
    struct task_wait wait;

    bool has_stayed; /* a second look found it in the same call */
    bool has_slept;  /* and in the same wait, from which it had mostly not even woken */
    bool is_starved; /* it waits to write, and new readers have got in meanwhile */
    bool is_in_hang; /* it is in one, or waits for one. See hangs.h */
    bool is_reported;
    uint32_t node; /* its row in the wait-for graph */
};

struct target_mapping {
    uint64_t start, end;
    uint64_t offset;  /* in its file */
    const char *path; /* empty if it has none */
    bool is_shared;
    uint64_t device, inode; /* 0 in a core */
};

/* Some memory that a core file holds. */
struct core_segment {
    uint64_t start, end, offset;
};

struct target {
    struct inspection *inspection;
    pid_t id, inner_id;
    pid_t reader; /* a thread that is alive, through which /proc shows the memory and the files */
    const char *program;
    const char *refusal;      /* why it cannot be read, or NULL. It then has no tasks */
    bool is_forked;           /* it has come from fork, and has not called exec since */
    bool is_descendant;       /* of a process that the inspection began with, or is one itself */
    bool has_unknown_libsync; /* it has one whose layout is of another version */
    uint64_t caught_signals;  /* bit N stands for signal N */

    struct task **tasks; /* the main thread is first, even if it has ended */
    size_t task_count;
    struct table tasks_by_id, tasks_by_pointer;

    /* See fibers_find(). The fibers are not among the tasks above. */
    struct task **fibers;
    size_t fiber_count;
    bool has_parker;
    const char *fiber_gap; /* why some parked fibers may be missing, or NULL */

    struct target_mapping *mappings; /* sorted */
    size_t mapping_count;
    uint64_t entry_point, vdso; /* from the auxiliary vector */

    int core;                      /* a descriptor of the core file, or -1 for a live process */
    struct core_segment *segments; /* sorted */
    size_t segment_count;
    const char *executable; /* what the user has given in place of the core's own path, or NULL */
    /* For a page that the core lacks. It is NULL until the modules are known. */
    bool (*read_file_page)(struct target *target, uint64_t address, unsigned char *bytes);

    /* Each of these belongs to the file with its name, which makes it when it is first needed. */
    struct modules *modules;
    struct python *python;
    struct checked *checked;
    struct fiber_search *fiber_search;
    struct table absl_queues;  /* for library_waits.c: from a waiter's record to its mutex */
    unsigned listed_in_round;  /* when holders.c last looked for new threads */
    size_t tasks_with_pointer; /* how many of the first tasks have been asked for theirs */
    bool lacks_pointer;        /* and one of those has none */
    uint32_t node;             /* as in a task */
};

static inline bool target_is_live(const struct target *target)
{
    return target->core < 0;
}

/* Nobody waits for SIGXCPU. A program that handles it handles every fatal signal, just to tidy up.
 */
static inline bool target_cleans_up_on_signals(const struct target *target)
{
    return target->caught_signals & 1U << SIGXCPU;
}

static inline uint64_t task_sp(const struct task *task)
{
    return task->state.registers.values[REGISTER_SP];
}

static inline uint64_t task_pc(const struct task *task)
{
    return task->state.registers.values[REGISTER_PC];
}

static inline bool task_has_ended(const struct task *task)
{
    return task->state.letter == 'Z';
}

static inline bool task_is_stopped(const struct task *task)
{
    return task->state.letter == 'T' || task->state.letter == 't';
}

/* The target's threads, and then its parked fibers. NULL after the last. */
static inline struct task *target_task_at(const struct target *target, size_t index)
{
    if (index < target->task_count)
        return target->tasks[index];
    index -= target->task_count;
    return index < target->fiber_count ? target->fibers[index] : NULL;
}

/* Adds a task that has only its ids. */
struct task *target_add_task(struct target *target, pid_t id, pid_t inner_id);

/* These give NULL if there is no such task among those that have been read. */
struct task *target_task_by_id(const struct target *target, pid_t inner_id);
struct task *target_task_by_pointer(const struct target *target, uint64_t thread_pointer);

void task_set_thread_pointer(struct task *task, uint64_t pointer);

/* Takes the entry point and the vDSO's address from the pairs of an auxiliary vector. */
void target_read_auxiliary_vector(struct target *target, const void *bytes, size_t size);

/* The kernel cuts a process's name to 15 bytes. This restores it, if it was the executable's. */
void target_complete_name(struct target *target);

/* NULL if no mapping has the address. */
const struct target_mapping *target_mapping_at(const struct target *target, uint64_t address);

/* Makes room for one more element in an array that has `count`, and that starts as NULL. */
__attribute__((returns_nonnull)) void *grow_array(struct memory_region *memory, void *array,
                                                  size_t count, size_t element_size);

/* Adds a zeroed element to such an array, and gives its address. */
#define APPEND(memory, array, count) \
    ((array) = grow_array(memory, array, count, sizeof(__typeof__(*(array)))), &(array)[(count)++])

/* What one run of the inspector knows. It spans every process that the waits lead to. */
struct inspection {
    struct target **targets; /* those that it began with are first */
    size_t target_count;
    struct table targets_by_id;

    char *debug_path;      /* where to look for separate debug files */
    bool wants_stacks;     /* every task is to be shown, and not only those of a finding */
    const char *no_sample; /* why running threads have no stack, or NULL */
    int64_t time_lost;     /* in attempts to confirm a hang during which some thread ran */
    bool has_too_many;     /* some descendants were left out */

    /* Each belongs to the file with its name. */
    struct page_cache *page_cache;
    struct neighbours *neighbours;
    struct names *names;
    struct table holders;
    unsigned round; /* how often those have been dropped */
    pid_t last_fiber_id;

    struct memory_region memory;
    struct memory_region report_memory; /* the names and stacks that its findings point to */
};

/* Adds a target that has only its id, and is live. */
struct target *inspection_add_target(struct inspection *inspection, pid_t id);

/* NULL if it has not been added. */
struct target *inspection_find_target(const struct inspection *inspection, pid_t id);

/* Visits the threads and parked fibers of every target. Start with only `inspection` set. */
struct task_iterator {
    const struct inspection *inspection;
    size_t target, task, fiber;
};

/* NULL after the last. It leaves out the tasks that have ended. */
struct task *next_task(struct task_iterator *iterator);

#define FOR_EACH_TASK(task, all)                                     \
    for (struct task_iterator task##_iterator = {.inspection = all}; \
         (task = next_task(&task##_iterator));)

/* A row of a table that maps a number to a pointer. */
struct pointer_row {
    struct pointer_key {
        uint64_t number;
    } key;
    void *value;
};

#define POINTER_TABLE TABLE_OF(struct pointer_row)

/* NULL if the table has no such row. */
void *pointer_table_get(const struct table *table, uint64_t number);
void pointer_table_set(struct table *table, uint64_t number, void *value);

#endif
