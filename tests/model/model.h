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
    /* Pacing may refuse any membarrier. */
    RATIONED = 1 << 2,
    /* Every turn is over at once, so a lock is handed over whenever it can be. */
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
    /* It takes over 12 seconds. With MODEL_SHORT set, as in CI, its context bound is one less. */
    SLOW = 1 << 10,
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
extern const struct scenario runtime_scenarios[]; /* in explored/ */
extern const struct scenario *model_scenario;

static inline bool model_has(unsigned settings)
{
    return (model_scenario->settings & settings) != 0;
}

/* In world.c: run before and after each schedule. */
void model_begin(void);
void model_end(void);

/* In world.c: whether a preemption just before this access could show anything new. */
bool model_is_interesting(enum model_operation operation, const volatile void *address,
                          const char *function);

/* The rest is in relacy.cc. */

/* A write and a read of one of two ordinary variables, which Relacy checks for races. */
void model_touch(unsigned variable, struct model_site site);
void model_peek(unsigned variable, struct model_site site);

/* The running thread's index. A scenario's set-up runs as thread 0. */
unsigned model_thread(void);

/* The object is freed: any further access fails the check. */
void model_free(const volatile void *address);

void model_fail(const char *message, struct model_site site);
#define MODEL_ASSERT(condition) ((condition) ? (void)0 : model_fail(#condition, MODEL_HERE))

/* Explores both answers. */
bool model_choose(void);

void model_membarrier(void);

/* The futex. The sleep returns false if it timed out. */
bool model_sleep(const void *word, uint32_t expected, bool timed);
void model_wake(const void *word, uint32_t count);

/* A mutex in one step. Without `wait` it returns whether it was free. */
bool model_mutex_lock(const void *mutex, bool wait);
void model_mutex_unlock(const void *mutex);
bool model_holds_mutex(void);

#ifdef __cplusplus
}
#endif

#endif
