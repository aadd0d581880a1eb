/*
 * The memory that `syncscope explore` shares with one copy of the program. Both ends are of one
 * build, so none of this is a stored format.
 *
 * A run follows the *usual* policy: a thread goes on until it blocks, spins or ends, and then the
 * next in order of creation runs. A schedule is the list of choices that were otherwise.
 */
#ifndef SYNCSCOPE_MODEL_CONTROL_BLOCK_H
#define SYNCSCOPE_MODEL_CONTROL_BLOCK_H

#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    MAX_EXPLORED_THREADS = 4096, /* threads that one run may start */
    MAX_DEVIATIONS = 1 << 18,    /* a run that has made so many follows the usual policy */
};

/* The numbers are in schedule files: add at the end. */
enum operation {
    OP_START,
    OP_END,
    OP_BLOCK,
    OP_YIELD,
    OP_SPIN, /* in a loop that makes no call */
    OP_CLOCK,
    OP_LOCK,
    OP_UNLOCK,
    OP_WAIT,
    OP_WAKE,
    OP_AFTER, /* an unlock, a wake, a membarrier, or the start of a thread */
    OP_READ,
    OP_WRITE,
    OP_LOAD,
    OP_STORE,
    OP_MODIFY,
    OP_FENCE,
    /* These two choose no thread to run. */
    OP_PICK_WAITER, /* by its place in the queue */
    OP_PICK_VALUE,  /* 1 for the value from before another thread's buffered store */
    OP_COUNT,
};

/* A choice of thread is its number times WAKING_COUNT, plus one of these. */
enum waking {
    WAKES_NORMALLY,
    WAKES_BY_TIMEOUT,
    WAKES_SPURIOUSLY,
    WAKES_BY_SIGNAL,
    WAKING_COUNT,
};

struct deviation {
    uint32_t thread; /* that came to the choice. The main thread is 0 */
    uint32_t point;  /* counts that thread's choices, so it outlives changes to the others' */
    uint32_t choice;
    uint32_t step, operation; /* these show whether a replay is on course */
};

/* What a schedule depends on, besides its choices. */
struct conditions {
    uint32_t processors;     /* how many the program is shown */
    bool long_timeouts_wait; /* one of a second or more passes only when no thread can go on */
};

struct request {
    uint64_t seed;       /* 0 to follow the plan */
    uint32_t plan_count; /* of deviations, sorted by thread and point */
    union {
        uint32_t default_choices, usual_length;
    };
    uint32_t max_steps;
    bool has_spins; /* some run has had an OP_SPIN, so look out for the next */
    bool reports;   /* the process is itself the run, and explains it */
    bool under_debugger;
};

enum ending {
    ENDS_BY_ITSELF,
    ENDS_HUNG,
    ENDS_ENDLESS,
    /* After these nothing can be said of the run. */
    STOPS_FOR_SHARED_WAIT,
    FIRST_STOP = STOPS_FOR_SHARED_WAIT,
    STOPS_FOR_SIGNAL,
    STOPS_FOR_FOREIGN_THREAD,
    STOPS_FOR_FUTEX_OPERATION,
    STOPS_FOR_THREAD_COUNT,
    STOPS_FOR_LAYOUT,
    STOPS_FOR_NO_INSTRUMENTATION, /* the command sets these three */
    STOPS_FOR_SYSTEM_CALL,
    STOPS_FOR_TIME,
    ENDING_COUNT,
};

struct result {
    /* The command watches these during the run. */
    _Atomic int32_t process;
    union {
        _Atomic int32_t running_thread, runner;
    };
    _Atomic uint32_t steps;

    uint32_t ending;
    int32_t status;   /* of wait(2) */
    uint32_t choices; /* at which more than one thread could run */
    uint32_t taken_count;
    uint32_t thread_count;
    union {
        uint32_t diverged_at, off_course_at;
    }; /* the step at which the plan first did not fit, or 0 */
    union {
        int32_t unlisted_switches, untold;
    }; /* switches that the report leaves out */
    bool has_spins, has_forked;
    union {
        bool ran_instrumented, is_deep;
    };
    union {
        bool links_runtime, should_be_deep;
    }; /* instrumented code has run; the runtime for it is loaded */
};

enum worker_state {
    WORKER_STARTING,
    WORKER_IDLE,
    WORKER_BUSY,
};

struct control_block {
    _Atomic uint32_t state; /* a futex. The command sets WORKER_BUSY, and the program WORKER_IDLE */
    struct conditions conditions;
    uint32_t processor; /* that the runs are really on */
    cpu_set_t shown_processors;
    struct request request;
    struct result result;
    int32_t thread_ids[MAX_EXPLORED_THREADS];
    struct deviation plan[MAX_DEVIATIONS], taken[MAX_DEVIATIONS];
};

#endif
