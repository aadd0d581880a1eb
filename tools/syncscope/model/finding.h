/*
 * What the checker tells the command.
 *
 *   MESSAGE_FINDING        The first part is the body of a profile, for its stacks and locks. The
 *                          second is a finding_header and then facts, thread by thread.
 *   MESSAGE_REPEATS        One part, of struct repeats.
 *   MESSAGE_SECOND_THREAD  The sender's notes with CAUSE_ONE_THREAD have become findings.
 *   MESSAGE_WAITING        As a finding: the note to give if the run is cut short. It replaces
 *                          the last.
 *   MESSAGE_ALL_BLOCKED    As a finding: the hang to report if no other process can go on either.
 *   MESSAGE_STILL_BLOCKED  One part, a struct still_blocked. It comes a few times a second.
 */
#ifndef SYNCSCOPE_MODEL_FINDING_H
#define SYNCSCOPE_MODEL_FINDING_H

#include <stdbool.h>
#include <stdint.h>

enum finding_kind {
    FINDING_DEADLOCK,
    FINDING_SELF_DEADLOCK,
    FINDING_STUCK_WAIT,
    FINDING_LOCK_ORDER,
    FINDING_EXIT_HOLDING_LOCK,
    FINDING_BAD_UNLOCK,
    FINDING_DESTROY_HELD,
    FINDING_FORK_HELD_LOCK,
    FINDING_USE_AFTER_DESTROY,
    /* These are printed like findings, but do not count as any. */
    NOTE_STALL,
    FIRST_NOTE = NOTE_STALL,
    NOTE_CRASH,
    NOTE_LIMIT,
    NOTE_CUT_SHORT,
    NOTE_SCHEDULE, /* the switches of an explored run, with a thread for each */
    FINDING_KIND_COUNT,
};

/* A finding's `excuse`, and its `detail`, but for a crash's, which is its signal. */
enum cause {
    CAUSE_USUAL,
    CAUSE_CONDVAR,   /* of a deadlock: a condvar's waiter holds what the others want */
    CAUSE_REFUSED,   /* of a self-deadlock: the call fails with EDEADLK */
    CAUSE_ABORTS,    /* libsync has caught the misuse itself */
    CAUSE_REREAD,    /* of a lock order: a second read lock, which a writer could come between */
    CAUSE_ENDLESS,   /* of a stuck wait in an explored run: some threads keep polling */
    CAUSE_WAITERS,   /* of a destroy-held: the object is a condvar or a barrier */
    CAUSE_LOCK_WAIT, /* of a run that is cut short: some thread was waiting for a lock */
    /* Why a wholly blocked process only gets a note. */
    CAUSE_SHARED,
    CAUSE_HANDLER,
    CAUSE_STOP_HANDLER,
    CAUSE_OTHER_PROCESS,
    CAUSE_NO_PROC,
    CAUSE_TIMER, /* this one and the next two are excuses too */
    CAUSE_ONE_THREAD,
    CAUSE_UNWANTED,
    /* Of a limit. */
    CAUSE_MEMORY,
    CAUSE_MANY_HOLDS,
    CAUSE_LONG_SEARCH,
    CAUSE_SHORT_SEARCH, /* at a place that has closed a cycle before */
    CAUSE_BUSY,
    CAUSE_NO_COLLECTOR,
    CAUSE_LAYOUT,
    CAUSE_LOST,
    CAUSE_CUT_OFF,
    CAUSE_UNCHECKED,
    CAUSE_COUNT,
};

enum {
    THREAD_NAME_SIZE = 16,
    MAX_ORDERED_HOLDS = 256,
};

struct thread_identity {
    int32_t id;
    char name[THREAD_NAME_SIZE];
};

struct finding_header {
    uint64_t key; /* tells it from the process's others. A later one with that key replaces it */
    uint32_t kind, detail;
    uint32_t note_cause; /* unless it is CAUSE_USUAL, this is only a note, for now */
    uint32_t blocks;     /* it leaves a thread blocked for ever */
    int32_t process;     /* as it numbers itself, and so the id of its main thread */
    char program[64];    /* with a final NUL, as a thread's name */
};

static inline bool is_note(const struct finding_header *header)
{
    return header->kind >= FIRST_NOTE || header->note_cause;
}

/* Of two with one key, the one that is graver replaces the other. It is never 0. */
static inline unsigned severity_of(const struct finding_header *header)
{
    return header->note_cause ? 1 : header->blocks ? 3 : 2;
}

enum event_kind {
    /* Each of these begins a thread, and has `who`. */
    EVENT_THREAD,
    EVENT_ENDED_THREAD,
    EVENT_LOST_THREAD, /* of the parent, in a child of fork */
    /* The rest may have a stack and an object. */
    EVENT_HOLDS,
    FIRST_THREAD_EVENT = EVENT_HOLDS,
    EVENT_WAITS, /* `who` has the id of a thread that keeps it waiting, or 0 */
    EVENT_WAITS_TO_DESTROY,
    EVENT_TAKES,
    EVENT_UNLOCKS,
    EVENT_DESTROYS,
    EVENT_FREES,
    EVENT_USES,
    EVENT_WOKE, /* `who` was the last to signal or post what this thread waits for */
    EVENT_WOKE_NOBODY,
    EVENT_NEVER_WOKEN,
    EVENT_JOINS, /* with `who` */
    EVENT_CRASHES,
    EVENT_HOLDS_MORE, /* `who.id` of them, which are not listed */
    /* Of an explored run. `who` runs next. */
    EVENT_LOOPS,
    EVENT_IS_PREEMPTED,
    EVENT_IS_PREEMPTED_AFTER,
    EVENT_IS_PREEMPTED_AT_END,
    EVENT_BLOCKS,
    EVENT_YIELDS,
    EVENT_SPINS,
    EVENT_ENDS,
    EVENT_WAKES_A_LATER_WAITER,
    EVENT_READS_STALE,
    EVENT_STORES, /* `who` did, and that was not seen */
    EVENT_TIMES_OUT,
    EVENT_WAKES_SPURIOUSLY,
    EVENT_IS_INTERRUPTED,
    EVENT_KIND_COUNT,
};

struct finding_event {
    uint32_t event_kind;
    uint32_t lock, node; /* rows of the profile, or NO_ROW */
    uint32_t reads;
    struct thread_identity who;
};

struct repeats {
    uint64_t key, count; /* since the last such message */
};

struct still_blocked {
    uint64_t key;          /* of its MESSAGE_ALL_BLOCKED */
    uint64_t is_confirmed; /* the agent could ask the kernel whether each thread sleeps */
};

#endif
