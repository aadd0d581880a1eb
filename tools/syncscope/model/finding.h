/*
 * A finding as the command works with it: decoded, with every address turned into names. It is
 * plain data. host/finding_decode.c makes one from an agent's message, and host/inspect/explain.c
 * from an inspection. host/findings.c suppresses and deduplicates them, and report/ formats them.
 *
 * A string that is not known is empty, never NULL. Strings come from the program, so they must be
 * escaped for printing. A finding owns all that it points to, except that those of one inspection
 * share their names and stacks.
 */
#ifndef SYNCSCOPE_MODEL_FINDING_H
#define SYNCSCOPE_MODEL_FINDING_H

#include "model/alloc.h"
#include "model/finding_kinds.h"
#include "model/kinds.h"

struct finding_frame {
    const char *function, *file;
    const char *module; /* the path of the executable or library */
    uint32_t line;      /* or 0 */
    bool is_logical;    /* a language runtime's frame, from sync/frames.h */
};

/* Events at one call site share their array of frames. */
struct finding_stack {
    const struct finding_frame *frames; /* innermost first, with one for each inlined call too */
    size_t depth;
    bool is_truncated; /* there are outer frames that were not recorded */
};

/* A lock, or anything else that a thread can wait for. */
struct finding_object {
    enum kind kind;
    const char *name;    /* from sync_name_set(), or that of the global variable */
    const char *address; /* "0x7f12ab30", or "module+0x4040" for a global variable */
    uint32_t bit;        /* of a bit lock; otherwise 0 */
    const char *used_in; /* if it has no name, the function that waits for it; or NULL */
};

struct thread_ref {
    int32_t id; /* the kernel's id; in an explored run, the thread's number */
    const char *name;
    bool is_main;
    /* In a finding that spans processes, its own. Otherwise 0 and NULL. */
    int32_t process;
    const char *program;
    bool is_alone;         /* its process has no other thread */
    bool is_whole_process; /* it stands for any thread of that process */
};

struct thread_event {
    enum event_kind kind;
    const struct finding_object *object; /* or NULL */
    bool reads;                          /* the lock is held or wanted for reading */
    bool modifies;                  /* the operation that lacks an order is a read-modify-write */
    const struct thread_ref *other; /* or NULL; enum event_kind says what its role is */
    struct finding_stack stack;

    /* Only an inspection sets the rest. */
    size_t more_others;     /* how many threads follow `other` in its array, with the same role */
    size_t unlisted_others; /* how many more there are */
    bool needs_all;         /* each of them is in the way, and not just one */
    bool is_inferred;       /* the hold, or the role of the others, is a guess */
    bool has_deadline;
    const char *call; /* the system call of EVENT_CALLS, a trylock that a loop retries, or NULL */
    const char *file; /* that the system call is about, or NULL */
};

enum finding_thread_state {
    FINDING_THREAD_ALIVE,
    FINDING_THREAD_ENDED,
    FINDING_THREAD_LOST_TO_FORK, /* a thread of the parent, as seen in a child of fork */
};

/* In a lock-order finding each is one edge of the cycle, so a thread may appear more than once. */
struct finding_thread {
    struct thread_ref ref;
    enum finding_thread_state state;
    const struct thread_event *events;
    size_t event_count;
    int32_t unlisted_holds; /* locks that it holds besides those in `events` */
    /* These two are for a list of all threads. */
    bool is_idle;            /* it seems to be waiting for work */
    bool is_shown_elsewhere; /* an earlier finding or note has it */
};

/* One context switch, or other choice of the scheduler, in an explored run. */
struct schedule_switch {
    const struct thread_ref *thread;
    enum event_kind action; /* why it stops running */
    struct finding_stack stack;
    const struct thread_ref *next;           /* may be the same thread; NULL if it never ran */
    const struct thread_event *wakeup;       /* NULL unless `next` wakes in some unusual way */
    const struct thread_event *unseen_store; /* the store that a stale read missed, or NULL */
    const struct thread_event *lacks_release, *lacks_acquire; /* what would mend that, or NULL */
};

struct finding_schedule {
    const struct schedule_switch *switches;
    size_t count;
    int32_t unlisted; /* the agent leaves the routine switches out of a long schedule */
};

struct finding {
    enum finding_kind kind;
    enum cause cause;      /* which variant of that kind */
    enum cause note_cause; /* unless it is CAUSE_USUAL, why this is demoted to a note */
    bool blocks;           /* it leaves a thread blocked for ever */
    uint64_t count;        /* how often it has occurred */
    struct {
        int32_t id; /* 0 if the finding is not about one process */
        const char *program;
        bool is_exiting; /* one of the stacks is inside exit() */
    } process;
    const struct finding_thread *threads;
    size_t thread_count;
    size_t chain_length; /* if not 0, the summary is about only so many of the first threads */
    size_t more_waiters; /* for a stall: the threads that wait for the same as the first */
    const char *detail;  /* for CAUSE_UNREADABLE, what and why; otherwise NULL */

    int signal;          /* for NOTE_CRASH */
    uint64_t stall_time; /* for a stall or a timeout: the limit that was exceeded, in nanoseconds */
    bool is_unexplained; /* it comes from finding_of_failure() */
    int wait_status;     /* for an unexplained NOTE_CRASH: as from wait(2) */
    const struct finding *main_chain; /* for a timeout: what the main thread waits for; or NULL */
    const struct finding_schedule *schedule; /* NULL unless it comes from a replayed schedule */

    struct memory_region memory;
};

/* A finding that has occurred once, and has no process and no threads yet. */
struct finding *finding_new(enum finding_kind kind, enum cause cause);

/* For an explored run that hung, or ended with `wait_status`, when the agent did not say why. */
struct finding *finding_of_failure(const char *program, bool hangs, int wait_status);

/* Accepts NULL. */
void finding_free(struct finding *finding);

/*
 * Gives the finding the switches in `trace`, and takes ownership of that. `trace` is a
 * NOTE_SCHEDULE, in which the agent sends each switch as a thread, or NULL for no switches.
 */
void finding_set_schedule(struct finding *finding, struct finding *trace, int32_t unlisted);

static inline bool finding_is_note(const struct finding *finding)
{
    return finding->kind >= FIRST_NOTE || finding->note_cause != CAUSE_USUAL;
}

/* Visits the events of every thread in order. Start with only `finding` set. */
struct event_iterator {
    const struct finding *finding;
    size_t thread, event;
};

/* NULL after the last. */
const struct thread_event *next_thread_event(struct event_iterator *iterator);

/* The thread's last event of that kind. NULL if it has none, or if `thread` is NULL. */
const struct thread_event *thread_last_event(const struct finding_thread *thread,
                                             enum event_kind kind);

/* Whether it is in a language's standard library, or in another that only provides the locks. */
bool frame_is_in_library(const struct finding_frame *frame);

/* The innermost frame that is the program's own and has a name, or NULL. */
const struct finding_frame *stack_program_frame(const struct finding_stack *stack);

/* Tells more of a waited-for object from the stack of the wait: its `used_in`, or its true kind. */
void object_learn_from_stack(struct finding_object *object, const struct finding_stack *stack);

bool same_frame(const struct finding_frame *one, const struct finding_frame *other);

/* Compares only the frames. */
bool same_stack(const struct finding_stack *one, const struct finding_stack *other);

/* False if either is NULL. */
bool same_object(const struct finding_object *one, const struct finding_object *other);

bool same_event(const struct thread_event *one, const struct thread_event *other);

/* The findings of a whole run, counted for the last line of `syncscope check`. */
struct finding_totals {
    struct {
        uint64_t distinct, occurrences;
    } kinds[FIRST_NOTE];
    uint64_t distinct; /* of all kinds, leaving out notes and suppressed findings */
    uint64_t suppressed;
    bool has_crashed, has_probable_hang, is_inspection;
    enum gap {
        GAP_NONE,
        GAP_UNSEEN,    /* part of the run went unchecked */
        GAP_CUT_SHORT, /* the run was ended from outside, and may have been hung */
    } gap;             /* why there may be problems besides those that were found */
};

#endif
