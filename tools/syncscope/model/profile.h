/*
 * A profile in memory: what the agent sends, the command merges, and the file holds. It has raw
 * addresses; model/report.h has the form with names.
 *
 * A profile is a set of tables, whose rows refer to each other by number. A field that is called a
 * string holds the number of a row in `strings`. To add a row, call table_intern() with its key.
 * Times are in nanoseconds.
 */
#ifndef SYNCSCOPE_MODEL_PROFILE_H
#define SYNCSCOPE_MODEL_PROFILE_H

#include <stdbool.h>

#include "base/table.h"
#include "model/kinds.h"

enum {
    MAX_STACK_DEPTH = 1024,
    MAX_INLINE_DEPTH = 64,
    MAX_STRING_LENGTH = 4096,
    MAX_SPANS = 1 << 18,
    HISTOGRAM_BUCKETS = 48, /* bucket b counts waits from 2^b ns up to twice that */
};

/* Strings come from the program, and may hold any bytes but NUL. Number 0 is the empty string. */
struct string {
    struct string_key {
        uint64_t hash;
        uint64_t collisions; /* how many earlier strings have the same hash */
    } key;
    char *text;
};

enum module_kind {
    MODULE_ELF, /* an executable or a shared library */
    /*
     * One function of a language runtime, reported through sync/frames.h. A frame in it is a
     * "logical frame", and has a line number in place of an address.
     */
    MODULE_LOGICAL,
};

/* Whether the file that a module was recorded from is still there. */
enum module_state {
    MODULE_FOUND,
    MODULE_MISSING,
    MODULE_REBUILT,
};

/* The code that a frame is in. */
struct module {
    struct module_key {
        uint32_t path;           /* a string: the ELF file, or a logical function's source file */
        uint32_t build_id;       /* a string of lower-case hexadecimal digits, or empty */
        uint64_t size, modified; /* identify an ELF file that has no build id; otherwise 0 */
        uint32_t kind;           /* an enum module_kind */
        uint32_t function;       /* MODULE_LOGICAL only: a string below MAX_STRING_LENGTH bytes */
    } key;
    /* Symbolization sets these two. They are not stored in files. */
    enum module_state state;
    bool has_stored_labels; /* its file was not found, but the profile has kept its names */
};

struct frame {
    struct frame_key {
        /*
         * An address inside the call instruction, numbered as in the module's ELF file. With no
         * module it is the address in the process, and in a logical module it is a line number.
         */
        uint64_t address;
        uint64_t module; /* or NO_ROW for generated code */
    } key;
};

/* The first two nodes are roots, and have no frame. */
enum {
    COMPLETE_ROOT,
    INCOMPLETE_ROOT, /* for stacks whose outer frames are missing */
    ROOT_COUNT,
};

/* A node of the call tree. It stands for the whole stack from its root down to it. */
struct node {
    struct node_key {
        uint32_t parent; /* the caller, which has a lower number */
        uint32_t frame;
    } key;
};

struct process {
    struct process_key {
        uint32_t id;      /* 0 for the sum of many short-lived processes */
        uint32_t command; /* a string */
    } key;
};

/* A number of waits, and their total time. */
struct metrics {
    uint64_t count, total;
};

enum lock_flags {
    LOCK_SAMPLED = 1,      /* it was unlocked so often that its holders were only sampled */
    LOCK_WAITER_WOKE = 2,  /* a futex that a thread waited on and then woke */
    LOCK_VALUE_VARIED = 4, /* a futex whose waiters expected 0, or different values */
    ALL_LOCK_FLAGS = 7,
};

/*
 * Anything that was waited for. When there are too many to tell apart, one row, called a pool, sums
 * the waits of several.
 */
struct lock {
    struct lock_key {
        uint64_t address; /* in the module if there is one, or else in the process; 0 for a pool */
        uint32_t module;  /* NO_ROW unless it is a global variable */
        uint32_t process;
        uint32_t name; /* a string, from sync_name_set() */
        uint32_t pool; /* NO_ROW, or for a pool the node, perhaps a root, that waited for them */
        uint32_t kind; /* an enum kind */
        uint32_t bit;  /* of a bit lock */
    } key;
    uint32_t flags; /* of enum lock_flags */
    struct metrics waits;
    uint64_t longest;
    uint64_t histogram[HISTOGRAM_BUCKETS];
};

/* The part that a sample's stack played in the waits. */
enum role {
    ROLE_WAITER,
    ROLE_HOLDER, /* for an idle wait, the thread that ended it */
    /*
     * Only a weight. On a lock whose holders were sampled, the waits that were not attributed to a
     * holder are divided among these stacks, in proportion to their weights.
     */
    ROLE_ESTIMATE,
    ROLE_COUNT,
    /* These two are never in a profile's samples. */
    ROLE_CAUSE = ROLE_COUNT, /* in a report: where a holder spent the time. See struct hold_cause */
    ROLE_TIMED_HOLD,         /* in an agent: the metrics are those of holds, and not of waits */
};

/*
 * The waits for one lock that one stack took part in. A lock's waiter samples add up to its
 * `waits`. Its holder samples fall short of that by the waits whose holder was not seen, and can
 * exceed it only if some of its waits were dropped.
 */
struct sample {
    struct sample_key {
        uint32_t node; /* the innermost frame, or a root if there is none */
        uint32_t lock;
        uint64_t role;
    } key;
    struct metrics metrics;
};

/* The innermost frame of a holder that had not unlocked. The rest is where that thread was. */
#define REMARK_STILL_HOLDS "[still holds it]"
#define REMARK_PROBABLY_HOLDS "[probably still holds it]"

/* Why the gain from a shorter hold is not known more exactly. Files store the numbers. */
enum doubt {
    DOUBT_NONE,
    DOUBT_NOT_ESTIMATED, /* it is not one of the chief holders, or the run is not over */
    DOUBT_TOO_MANY_EVENTS,
    DOUBT_NO_EXIT,
    DOUBT_UNSEEN_HOLDS,
    DOUBT_UNSEEN_WAKES,
    DOUBT_REPLAY_DIFFERS,
    DOUBT_LOCK_POLICY,
    DOUBT_OTHER_PROCESSES,
    DOUBT_COUNT,
};

/* How much sooner the run would end if some holds took half as long. */
struct gain {
    uint64_t least, most;
    uint64_t doubt; /* an enum doubt: the chief reason for the difference between the two */
};

/* What is known of the holds of one lock that one stack ends, beyond the waits that they caused. */
struct hold_site {
    struct hold_site_key {
        uint32_t node, lock;
    } key;
    /* For a kind without kind_has_timed_holds(), only the parts during which a thread waited. */
    struct metrics holds;
    uint64_t longest;
    /* The waiting at the moments that were sampled, and the part of it that left a CPU idle. */
    uint64_t sampled_waiting, idle_waiting;
    uint64_t samples; /* of threads' stacks, on which its causes rest */
    struct gain gain; /* from halving the holds of all sites whose stacks have the same lines */
};

/* What a holder was doing. Files store the numbers. */
enum activity {
    /* With these, a cause's stack is where the holder was. */
    ACTIVITY_RUNNING,
    ACTIVITY_BLOCKED,
    /* With these, it is only where the hold ended. */
    ACTIVITY_RUNNING_UNSEEN, /* the kernel gave no stack */
    ACTIVITY_PREEMPTED,
    ACTIVITY_UNKNOWN,
    ACTIVITY_COUNT,
};

/*
 * A part of the waiting that a holder was blamed for, by what the holder was doing meanwhile. If it
 * was waiting for another lock, this is what the holder at the end of that chain was doing.
 */
struct hold_cause {
    struct hold_cause_key {
        struct hold_site_key holder;
        uint32_t via;      /* the last lock of the chain, or NO_ROW if there is no chain */
        uint32_t activity; /* an enum activity */
        uint64_t node;
    } key;
    uint64_t time;
};

/* Time for which threads were blocked on a futex or a file lock, unseen by the agent. */
struct unseen_wait {
    struct unseen_wait_key {
        uint64_t node;
    } key;
    uint64_t time;
};

struct thread {
    struct thread_key {
        uint32_t process, id;
    } key;
    uint32_t name; /* a string, which may be empty */
};

/* Files store the numbers. */
enum span_type {
    SPAN_WAIT,        /* that a release ended */
    SPAN_FAILED_WAIT, /* it timed out, was interrupted, or had not ended */
    SPAN_HOLD,        /* for an idle wait, the signal that ended it, which takes no time */
    SPAN_TYPE_COUNT,
};

/* One wait or hold in the timeline. */
struct span {
    uint64_t begin, duration; /* `begin` is counted from the profile's `started` */
    /* For a hold: the waiting that it was blamed for, and for how long before its end that arose.
     */
    uint64_t blame, contended;
    uint32_t thread, lock, node;
    uint32_t type; /* an enum span_type */
};

/* The spans are in no order. All zero is empty. */
struct timeline {
    struct span *spans;
    size_t count, capacity;
    uint64_t floor; /* spans that matter less than this were left out: see timeline_add() */
};

/* A program that was started during the run, and did not load the agent. */
struct missed_program {
    struct missed_program_key {
        uint64_t path; /* a string */
    } key;
};

/*
 * The name of a frame or of a global lock. The command adds these when the program has ended, so
 * that the profile still has names after the program's files have been rebuilt.
 */
struct label {
    struct label_key {
        uint64_t address;
        uint32_t module;
        uint32_t level; /* 0 for the function or variable, and one more for each inlined call */
    } key;
    uint32_t name, file; /* strings */
    uint32_t line;       /* or 0 */
};

enum profile_flags {
    PROFILE_RUNNING = 1,         /* it was written while some process still ran */
    PROFILE_KEEPS_RECURSION = 2, /* recursive calls were not folded */
    PROFILE_CUT_SHORT = 4,       /* some process ended without sending the last of its waits */
    PROFILE_HAS_TIMELINE = 8,
    PROFILE_UNSAMPLED = 16,         /* the command could not look at some process's threads */
    PROFILE_NO_RUNNING_STACKS = 32, /* it could not get the stacks of threads that were running */
    ALL_PROFILE_FLAGS = 63,
};

struct profile {
    uint32_t flags;
    uint32_t command; /* a string: the command line */
    uint64_t started; /* since the Unix epoch */
    uint64_t duration;
    uint64_t process_count; /* `processes` has only those that waited */
    uint64_t dropped;       /* waits that could not be recorded */
    uint64_t unfinished;    /* waits that had not ended, and are counted up to the profile's end */
    uint64_t processors;    /* that the program could use. 0 in a file of version 1 */
    uint64_t delay;         /* for how long the program ran unrecorded, before `started` */
    struct table strings, modules, frames, nodes, processes, locks, samples, missed_programs,
        labels, hold_sites, causes, unseen_waits, threads;
    struct timeline timeline;
};

/* Returns false if there is no memory. profile_free() must follow either way. */
bool profile_init(struct profile *profile);
void profile_free(struct profile *profile);

/* Adds the string, cut to MAX_STRING_LENGTH, and returns its number. NO_ROW if memory runs out. */
uint32_t profile_intern_string(struct profile *profile, const char *text, size_t length);

/* The same, but returns NO_ROW if the profile does not have the string already. */
uint32_t profile_find_string(const struct profile *profile, const char *text, size_t length);

/*
 * Adds a span, unless both its duration and its blame are below the floor. The floor rises as need
 * be to stay within MAX_SPANS. Returns false if there is no memory.
 */
bool timeline_add(struct timeline *timeline, const struct span *span);

/* Makes room for `count` spans in all. Returns false if there is no memory. */
bool timeline_reserve(struct timeline *timeline, size_t count);
void timeline_free(struct timeline *timeline);

/* Adds one stack of `from`, and returns its node in `into`. NO_ROW if memory runs out. */
uint32_t profile_copy_stack(struct profile *into, const struct profile *from, uint32_t node);

/* NULL if there is none. */
const struct label *profile_find_label(const struct profile *profile, uint32_t module,
                                       uint64_t address, uint32_t level);

/* For each node and each lock of one profile, its row in another. The caller provides the arrays.
 */
struct row_map {
    uint32_t *nodes, *locks;
};

/*
 * Adds the waits of `from`, and its counts of dropped and unfinished ones. With `pooled`, its
 * processes are summed with the others of the same command, and its locks that are not global go
 * into pools. Labels, missed programs and gains are left out. It fills in `map` unless that is
 * NULL. Returns false if there is no memory.
 */
bool profile_merge_mapped(struct profile *into, const struct profile *from, bool pooled,
                          struct row_map *map);

static inline bool profile_merge(struct profile *into, const struct profile *from, bool pooled)
{
    return profile_merge_mapped(into, from, pooled, NULL);
}

/*
 * Waits on a futex count as idle unless it behaves like a lock: its waiters all expect the same
 * nonzero value, which means "held", and a thread that has waited on it later wakes another.
 */
static inline bool futex_is_lock(uint32_t flags)
{
    return (flags & (LOCK_WAITER_WOKE | LOCK_VALUE_VARIED)) == LOCK_WAITER_WOKE;
}

bool lock_is_idle(const struct lock *lock);

/* Whether the program ended before its delay did. */
static inline bool profile_missed_the_run(const struct profile *profile)
{
    return profile->delay && !profile->duration;
}

static inline bool hold_site_has_gain(const struct hold_site *site)
{
    return site->gain.doubt != DOUBT_NOT_ESTIMATED;
}

/* Finds the row or adds it. Returns NULL if there is no memory. */
struct hold_site *profile_add_hold_site(struct profile *profile, struct hold_site_key key);

static inline unsigned histogram_bucket(uint64_t time)
{
    const unsigned bucket = 63U - (unsigned)__builtin_clzll(time | 1);

    return bucket < HISTOGRAM_BUCKETS ? bucket : HISTOGRAM_BUCKETS - 1;
}

static inline void metrics_add(struct metrics *sum, struct metrics more)
{
    sum->count += more.count;
    sum->total += more.total;
}

static inline const char *profile_string(const struct profile *profile, uint64_t number)
{
    return ((const struct string *)table_row(&profile->strings, (uint32_t)number))->text;
}

#define PROFILE_ACCESSOR(type, table)                                                         \
    static inline struct type *profile_##type(const struct profile *profile, uint64_t number) \
    {                                                                                         \
        return table_row(&profile->table, (uint32_t)number);                                  \
    }

PROFILE_ACCESSOR(module, modules)
PROFILE_ACCESSOR(frame, frames)
PROFILE_ACCESSOR(node, nodes)
PROFILE_ACCESSOR(process, processes)
PROFILE_ACCESSOR(lock, locks)
PROFILE_ACCESSOR(sample, samples)
PROFILE_ACCESSOR(missed_program, missed_programs)
PROFILE_ACCESSOR(label, labels)
PROFILE_ACCESSOR(hold_site, hold_sites)
PROFILE_ACCESSOR(hold_cause, causes)
PROFILE_ACCESSOR(unseen_wait, unseen_waits)
PROFILE_ACCESSOR(thread, threads)

/* `module` may be NO_ROW. */
static inline bool module_is_logical(const struct profile *profile, uint64_t module)
{
    return module != NO_ROW && profile_module(profile, module)->key.kind == MODULE_LOGICAL;
}

/* `node` may be a root, or NO_ROW. */
static inline bool node_is_logical(const struct profile *profile, uint32_t node)
{
    return node >= ROOT_COUNT && node != NO_ROW &&
           module_is_logical(
               profile, profile_frame(profile, profile_node(profile, node)->key.frame)->key.module);
}

#endif
