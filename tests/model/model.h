/* What the scenarios, in C, and the Relacy side, in C++, know of each other. */
#ifndef MODEL_MODEL_H
#define MODEL_MODEL_H

#include "hooks.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    MODEL_MAX_THREADS = 3,
    EXHAUSTIVE = 0, /* as a context bound */
};

/* The parts of the world that a scenario fixes. By default all are off. */
enum model_setting {
    /* Membarrier is on, and slots go quiet at every chance. */
    QUIET = 1 << 0,
    MEMBARRIER_FAILS = 1 << 1,
    /* The rate limit may refuse any membarrier. */
    RATIONED = 1 << 2,
    /* Every turn is over at once, so a lock is offered whenever it can be. */
    HASTY = 1 << 3,
    /*
     * A spin reports STALLED without a look at the lock, or BUSY with this. That stands for any
     * spin that fails, and spends none of the context bound.
     */
    SPINS_END_BUSY = 1 << 4,
    REAL_SPINS = 1 << 5,
    /* Otherwise a bucket's lock is one step, and a futex call one with the access before it. */
    REAL_BUCKET_LOCKS = 1 << 6,
    /*
     * Threads change membarrier's flags or the subscribers, or requeue. Otherwise nobody is
     * preempted at a read of those, or of a waiter's address, since they stay constant.
     */
    VOLATILE_SETUP = 1 << 7,
    REAL_FUTEX_CALLS = 1 << 8,
    /* It uses more atomic variables than most. */
    ROOMY = 1 << 9,
    /*
     * Thread 1 may stop until the others have finished: see stops.c. Otherwise no waiter's standby
     * ever times out, since that would hide a lost wake.
     */
    WAITER_STOPS = 1 << 10,
    UNRELATED_STOPS = 1 << 11,
    /* Otherwise a schedule has one read, at most, that misses the newest value. */
    TWO_STALE_READS = 1 << 12,
    /* The object that a stopped waiter waits for is a mutex. */
    MUTEX_AT_X = 1 << 13,
    /* Otherwise an unlock in a fenced slot calls the library, as it does while membarrier is on. */
    FENCES_INLINE = 1 << 14,
    /* Thread 1 queues ahead of the others, as a real-time thread does in libsync-pthread.so. */
    PRIORITIES = 1 << 15,
    /* Under the explorer, the first membarrier is model_interrupt_thread_0(). */
    MEMBARRIER_IN_TURNS = 1 << 16,
};

struct scenario {
    const char *name;
    unsigned context_bound;
    unsigned settings;
    void (*set_up)(void);
    void (*threads[MODEL_MAX_THREADS])(void);
};

/* Each ends in a row with no name. The build reads the names from the starts of the lines. */
extern const struct scenario core_scenarios[], primitive_scenarios[], embedding_scenarios[];
extern const struct scenario stopped_scenarios[], mutex_scenarios[], barrier_scenarios[];
extern const struct scenario task_scenarios[];
extern const struct scenario runtime_scenarios[], directed_scenarios[]; /* in explored/ */
extern const struct scenario *model_scenario;

static inline bool model_has(unsigned settings)
{
    return (model_scenario->settings & settings) != 0;
}

/* In explored/main.c: it is added to the process's id, so that a scenario can act as a child. */
extern int32_t model_forks;

/* In world.c: run before and after each schedule. */
void model_begin(void);
void model_end(void);

/* A sleep with a later deadline than this has none. */
#define MODEL_END_OF_TIME (INT64_C(100000) * 1000000000)

/* In accesses.c: whether the variable only guides a choice that is right either way. */
bool model_is_hint(enum model_operation operation, const volatile void *address,
                   struct model_site site);

/* In accesses.c: whether a preemption just before this access could show anything new. */
bool model_is_interesting(const volatile void *address, int order, struct model_site site);

/* In stops.c: the places at which a thread may stop, and what rules that out. */
void model_reset_stops(void);
void model_before_access(enum model_operation operation, const volatile void *address,
                         const char *function);
void model_after_write(const volatile void *address, uint64_t bits_set, int order,
                       const char *function);
void model_around_sleep(void);

/* The rest is in relacy.cc. */

/* Blocks until every other thread has finished. */
void model_stop(void);

/* A write and a read of one of two ordinary variables, which Relacy checks for races. */
void model_touch(unsigned variable, struct model_site site);
void model_peek(unsigned variable, struct model_site site);

/* The object is freed: any further access fails the check. */
void model_free(const volatile void *address);

void model_fail(const char *message, struct model_site site);
#define MODEL_ASSERT(condition) ((condition) ? (void)0 : model_fail(#condition, MODEL_HERE))

/* Explores both answers. */
bool model_choose(void);

void model_membarrier(void);

/* The futex. The sleep returns false if it timed out, and the wake if nobody was asleep. */
bool model_sleep(const void *word, uint32_t expected, bool timed);
bool model_wake(const void *word);

/* A mutex in one step. */
void model_mutex_lock(const void *mutex);
void model_mutex_unlock(const void *mutex);

#ifdef __cplusplus
}
#endif

#endif
