/*
 * Planted bugs for `syncscope explore`, each with a corrected version, its "twin".
 *
 *     bugs                   lists them
 *     bugs NAME [fixed]      runs one
 */
#ifndef TESTS_SYNCSCOPE_BUGS_BUGS_H
#define TESTS_SYNCSCOPE_BUGS_BUGS_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

struct bug {
    const char *name;
    const char *kind; /* the kind of finding that it must get, or "clean" or "stop" */
    void (*run)(void);
};

/* Each array ends with an all-zero entry. access_bugs needs an instrumented build. */
extern const struct bug lock_bugs[], wait_bugs[], awkward_programs[], native_programs[],
    descriptor_bugs[], signal_bugs[], access_bugs[];

extern bool is_fixed;
extern pthread_mutex_t mutex;

#define REQUIRE(condition) ((condition) ? (void)0 : abort())
#define LOCKED(lock, statements)    \
    do {                            \
        pthread_mutex_lock(lock);   \
        statements;                 \
        pthread_mutex_unlock(lock); \
    } while (0)

pthread_t spawn(void (*function)(void));
void join(pthread_t thread);

/*
 * Runs each function of a NULL-terminated list on its own thread, and joins them all. Each thread
 * starts a little after the one before, which makes these bugs rare on a real machine. The delay is
 * not synchronization, so the explorer can still run them in any order.
 */
void run_all(void (*const *functions)(void));
#define RUN(...) run_all((void (*const[])(void)){__VA_ARGS__, NULL})

#endif
