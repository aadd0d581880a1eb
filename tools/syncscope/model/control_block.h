/*
 * The control block: the memory that `syncscope explore` shares with one copy of the program. Both
 * ends come from one build, so the layout is not a stored format.
 *
 * A run follows the *default policy*: a thread runs until it blocks, polls, yields or ends, and
 * then the next in order of creation runs. A choice that differs from it is a *deviation*, and a
 * *schedule* is a list of deviations.
 */
#ifndef SYNCSCOPE_MODEL_CONTROL_BLOCK_H
#define SYNCSCOPE_MODEL_CONTROL_BLOCK_H

#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "model/census.h"
#include "model/transition_log.h"

enum {
    MAX_EXPLORED_THREADS = 4096, /* that one run may start */
    MAX_DEVIATIONS = 1 << 18,    /* after this many, a run follows the default policy */
    MAX_SUPPRESSED_RACES = 1024,
    MAX_REACHED_STATES = 1024, /* a run reports only its first ones */
    SCHEDULE_VERSION = 2,
};

/* What a thread is about to do when it comes to a choice. Schedule files store these numbers. */
enum operation {
    OP_START,
    OP_END,
    OP_BLOCK,
    OP_YIELD,
    OP_SPIN,  /* it was found in a loop that makes no call */
    OP_CLOCK, /* read a clock */
    OP_LOCK,
    OP_UNLOCK,
    OP_WAIT,
    OP_WAKE,
    OP_AFTER, /* continue after an unlock, a wake, a membarrier, or the creation of a thread */
    OP_READ,  /* these two are plain accesses */
    OP_WRITE,
    OP_LOAD, /* these three are atomic */
    OP_STORE,
    OP_MODIFY,
    OP_FENCE,
    /* The rest choose something other than the thread to run. */
    OP_PICK_WAITER,  /* which waiter to wake, by its place in the queue */
    OP_PICK_VALUE,   /* which store a load reads, counted back from the last */
    OP_PICK_PLACE,   /* where a store goes in modification order, counted back from the end */
    OP_PICK_FAILURE, /* 1 if a weak compare-and-swap fails spuriously */
    OP_COUNT,
};

/* Why a chosen thread continues. Schedule files store these numbers too. */
enum wake_reason {
    WAKES_NORMALLY,
    WAKES_BY_TIMEOUT,
    WAKES_SPURIOUSLY,
    WAKES_BY_SIGNAL,
    WAKE_REASON_COUNT,
};

/* How the choice of a thread is encoded in a deviation. */
static inline uint32_t thread_choice(uint32_t thread, enum wake_reason reason)
{
    return thread * WAKE_REASON_COUNT + reason;
}

/*
 * A deviation is keyed by its own thread's count of choices, not by the run's. So it keeps its
 * meaning when other deviations are removed, which is how a schedule is shrunk.
 */
struct deviation {
    uint32_t thread; /* the number of the thread that came to the choice. The main thread is 0 */
    uint32_t point;  /* how many choices that thread had come to */
    uint32_t choice; /* a thread_choice(), or the option of an OP_PICK_ */
    uint32_t step, operation; /* only to detect that a replay has diverged */
};

/* What a schedule depends on, besides its deviations. */
struct conditions {
    uint32_t version;        /* of the schedule. It decides which choices a run is offered */
    uint32_t processors;     /* how many the program is shown */
    bool long_timeouts_wait; /* a timeout of a second or more expires only if no thread can run */
    bool finds_races;
    /*
     * For this many steps, polling neither advances time nor makes a store visible, and the exit of
     * the process is a step. It is 0 unless the schedule comes from an exhaustive search.
     */
    uint32_t exact_steps;
    uint32_t suppressed_count;
    uint32_t suppressed_races[MAX_SUPPRESSED_RACES]; /* values of `race` in the result */
};

struct request {
    uint64_t seed;            /* for a random search, or 0 to follow only the plan */
    uint32_t plan_count;      /* the number of deviations in the plan */
    uint32_t planned_steps;   /* a random search follows the plan for this many steps first */
    uint32_t default_choices; /* `choices` in the result of a run with no deviation */
    uint32_t max_steps;
    bool is_exhaustive; /* it follows and extends the log, and has neither seed nor plan */
    bool takes_census;  /* it is the first run of a search */
    bool has_spins;     /* an earlier run had an OP_SPIN, so sample for one from the start */
    bool reports;       /* the process makes one run itself, with the checker on, and explains it */
    bool under_debugger;
};

enum ending {
    ENDS_BY_ITSELF, /* it exited or was killed: see `status` */
    ENDS_HUNG,
    ENDS_ENDLESS, /* it reached `max_steps` */
    ENDS_IN_RACE,
    /* With the rest, the program could not be controlled, and the run proves nothing. */
    STOPS_FOR_SHARED_WAIT,
    FIRST_STOP = STOPS_FOR_SHARED_WAIT,
    STOPS_FOR_SIGNAL,
    STOPS_FOR_FOREIGN_THREAD,
    STOPS_FOR_FUTEX_OPERATION,
    STOPS_FOR_THREAD_COUNT,
    STOPS_FOR_LAYOUT,
    STOPS_FOR_MEMORY,
    STOPS_FOR_NO_INSTRUMENTATION, /* the command, not the agent, sets these three */
    STOPS_FOR_SYSTEM_CALL,
    STOPS_FOR_TIME,
    ENDING_COUNT,
};

struct result {
    /* The command reads these three during the run, to notice one that is stuck. */
    _Atomic int32_t process;
    _Atomic int32_t running_thread; /* its kernel id */
    _Atomic uint32_t steps;

    uint32_t ending;
    int32_t status;       /* from wait(2) */
    uint32_t choices;     /* the scheduling points at which more than one thread could run */
    uint32_t taken_count; /* the number of deviations in `taken` */
    uint32_t state_count; /* the number of entries in `states` */
    uint32_t thread_count;
    uint32_t last_progress; /* the last step that changed something, or used a new address */
    uint32_t race; /* for ENDS_IN_RACE: a hash of both stacks and of the variable, below 2^31 */
    uint32_t diverged_at;      /* the first step at which the plan did not fit, or 0 */
    int32_t unlisted_switches; /* how many thread switches the report leaves out */
    bool has_spins, has_forked;
    bool ran_instrumented; /* some instrumented code has run */
    bool links_runtime;    /* libsyncscope-explore.so is loaded */
};

/*
 * What a run reports of each change of an atomic variable, as hashes. In a program with counters,
 * nearly every run has states that no earlier one had, but few have such a change.
 */
enum feature {
    FEATURE_CHANGE, /* the variable, with its old and its new value */
    FEATURE_STATE,  /* the new values of all atomic variables, and the number of threads alive */
    FEATURE_COUNT,
};

struct reached_state {
    uint64_t hashes[FEATURE_COUNT];
    uint32_t step, place;
};

enum worker_state {
    WORKER_STARTING,
    WORKER_IDLE,
    WORKER_BUSY,
};

struct control_block {
    /* A futex word. The command sets WORKER_BUSY to ask for a run, and the agent WORKER_IDLE. */
    _Atomic uint32_t state;
    struct conditions conditions;
    uint32_t processor;         /* the one that the runs are really on */
    cpu_set_t shown_processors; /* the affinity that the program is shown */
    struct request request;
    struct result result;
    struct census census; /* the first run fills it in, and the command copies it to every worker */
    bool is_noisy[PLACE_COUNT]; /* the variables there are left out of `states` */
    struct reached_state states[MAX_REACHED_STATES];
    int32_t thread_ids[MAX_EXPLORED_THREADS]; /* the kernel's ids, by thread number */
    struct deviation plan[MAX_DEVIATIONS];    /* to follow, sorted by thread and point */
    struct deviation taken[MAX_DEVIATIONS];   /* that the run made, in order */
    struct transition_log log;
};

#endif
