/*
 * The kinds of finding, of cause and of event. The checker's messages (finding_message.h) and the
 * decoded findings (finding.h) share them. None of these numbers is stored in a file.
 *
 * To add a kind of finding, add it to enum finding_kind. The build then fails until it has a name
 * in finding_kind_name() and a summary in report/finding_summary.c, and a test fails until the
 * help text in cli/check.c lists it.
 */
#ifndef SYNCSCOPE_MODEL_FINDING_KINDS_H
#define SYNCSCOPE_MODEL_FINDING_KINDS_H

#include <stdbool.h>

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
    FINDING_DATA_RACE,
    FINDING_TIMEOUT,
    /* The rest are notes. A note is printed like a finding, but does not count as one. */
    NOTE_STALL,
    FIRST_NOTE = NOTE_STALL,
    NOTE_CRASH,
    NOTE_LIMIT,
    NOTE_CUT_SHORT,
    NOTE_SCHEDULE, /* the context switches of an explored run; see finding_set_schedule() */
    NOTE_THREADS,  /* every thread that an inspection has seen, whatever it has found */
    FINDING_KIND_COUNT,
};

/* Tells apart the variants of one kind, or says why a finding is demoted to a note. */
enum cause {
    CAUSE_USUAL,       /* the plain variant, or not demoted */
    CAUSE_CONDVAR,     /* deadlock: a condvar's waiter holds a lock that the other threads need */
    CAUSE_REFUSED,     /* self-deadlock: the call fails with EDEADLK, and does not block */
    CAUSE_ABORTS,      /* libsync has detected the misuse itself, and is about to abort */
    CAUSE_REREAD,      /* lock order: a second read lock, which a writer could come between */
    CAUSE_ENDLESS,     /* stuck wait, in an explored run: some threads poll for ever */
    CAUSE_WAITERS,     /* destroy-held: the object is a condvar or a barrier that has waiters */
    CAUSE_LOCK_WAIT,   /* cut short: some thread was waiting for a lock */
    CAUSE_OWN_HANDLER, /* self-deadlock: a signal handler needs a lock of what it interrupted */
    CAUSE_NO_HOLDER,   /* self-deadlock: no other thread seems to hold the lock */
    CAUSE_CHAIN,       /* stall: an inspection has followed the wait to its end */
    CAUSE_STARVED,     /* stall: a writer waits while readers come and go */
    CAUSE_LOST_WAKERS, /* stuck wait: the only thread of a child of fork waits for others */
    CAUSE_FREED,       /* data race: the earlier access is a free, and may be ordered */

    /* Why a process whose threads are all blocked gets only a stall note. */
    CAUSE_SHARED,        /* another process could wake one of them through shared memory */
    CAUSE_HANDLER,       /* a signal handler could wake one */
    CAUSE_STOP_HANDLER,  /* it handles a signal that asks it to stop, so it may be an idle server */
    CAUSE_OTHER_PROCESS, /* another process of the program still runs; also demotes a note */
    CAUSE_NO_PROC,       /* /proc does not confirm that the threads are asleep */
    CAUSE_TIMER,         /* a timer's handler could wake one; also demotes a finding */

    /* Why a finding is demoted to a note. */
    CAUSE_ONE_THREAD, /* the process has never had a second thread */
    CAUSE_UNWANTED,   /* no other thread has asked for the lock */
    CAUSE_INFERRED,   /* some holder is only a guess */

    /* Which limit a NOTE_LIMIT is about. */
    CAUSE_MEMORY,       /* the agent has reached --memory-limit */
    CAUSE_MANY_HOLDS,   /* a thread holds more than MAX_ORDERED_HOLDS locks */
    CAUSE_LONG_SEARCH,  /* a search for a cycle was abandoned */
    CAUSE_SHORT_SEARCH, /* the same, at a call site that has closed a cycle before */
    CAUSE_BUSY,         /* a thread was stopped while it held one of the agent's locks */
    CAUSE_NO_COLLECTOR, /* the agent could not start its own thread */
    CAUSE_LAYOUT,       /* glibc's locks are not laid out as the agent expects */
    CAUSE_LOST,         /* a finding did not arrive, or could not be decoded */
    CAUSE_CUT_OFF,      /* a child's agent cannot reach the command */
    CAUSE_UNCHECKED,    /* the program has called exec on one that did not load the agent */
    CAUSE_UNREADABLE,   /* an inspection could not read a process or a file */
    CAUSE_COUNT,
};

enum {
    /* Beyond this many held locks, a new lock's order is checked only against the last one. */
    MAX_ORDERED_HOLDS = 256
};

/* What a thread did or is doing. "The other thread" is the one that the event names. */
enum event_kind {
    /* These three occur only in messages, where each starts the events of a new thread. */
    EVENT_THREAD,
    EVENT_ENDED_THREAD,
    EVENT_LOST_THREAD, /* a thread of the parent, as seen in a child of fork */

    EVENT_HOLDS,
    EVENT_WAITS, /* the other thread, if any, is the one that keeps it waiting */
    EVENT_WAITS_TO_DESTROY,
    EVENT_TAKES,
    EVENT_UNLOCKS,
    EVENT_DESTROYS,
    EVENT_FREES,
    EVENT_USES,
    EVENT_WOKE,        /* the other thread was the last to signal or post what this one waits on */
    EVENT_WOKE_NOBODY, /* the same, but there was no waiter at the time */
    EVENT_NEVER_WOKEN,
    EVENT_JOINS, /* it waits for the other thread to end */
    EVENT_CRASHES,
    EVENT_HOLDS_MORE, /* only in messages: the thread id is the number of holds left unlisted */

    /* What an inspection shows of a thread that waits for no object. */
    EVENT_RUNS,
    EVENT_SLEEPS,
    EVENT_CALLS, /* it is blocked in another system call */
    EVENT_IS_STOPPED,

    /* The rest describe an explored run. In a context switch the other thread runs next. */
    EVENT_LOOPS,
    EVENT_IS_PREEMPTED,
    EVENT_IS_PREEMPTED_AFTER,
    EVENT_IS_PREEMPTED_AT_END,
    EVENT_BLOCKS,
    EVENT_YIELDS,
    EVENT_ENDS_TURN, /* it seems to poll, or has used up its time slice */
    EVENT_SPINS,
    EVENT_ENDS,
    EVENT_WAKES_A_LATER_WAITER,
    EVENT_READS_STALE,
    EVENT_STORES_EARLY, /* before another thread's earlier store, in modification order */
    EVENT_FAILS_SPURIOUSLY,
    EVENT_STORES, /* in a switch: the other thread made the store that a stale access did not see */
    EVENT_LOADS,  /* this and EVENT_STORES are atomic, and the next two are not */
    EVENT_READS,
    EVENT_WRITES,
    EVENT_LACKS_RELEASE, /* with a release here and an acquire there, the two would be ordered */
    EVENT_LACKS_ACQUIRE,
    EVENT_ALLOCATES, /* the other thread allocated the block that this one has accessed */
    EVENT_TIMES_OUT,
    EVENT_WAKES_SPURIOUSLY,
    EVENT_IS_INTERRUPTED,
    EVENT_KIND_COUNT,
};

/* The name that reports and suppression files use. */
const char *finding_kind_name(enum finding_kind kind);

/* The "action" of an event in JSON. Not for the kinds that occur only in messages. */
const char *event_kind_name(enum event_kind kind);

/* Whether a suppression file may name the kind. */
static inline bool finding_kind_is_suppressible(enum finding_kind kind)
{
    return kind < FINDING_TIMEOUT || kind == NOTE_STALL;
}

/* Of two reports of one problem, the more severe replaces the other. The result is never 0. */
static inline unsigned finding_severity(enum cause note_cause, bool blocks)
{
    return note_cause != CAUSE_USUAL ? 1 : blocks ? 3 : 2;
}

#endif
