/* A program that hangs, or only seems to, for `syncscope inspect`. With no argument it lists its
 * cases. */
#ifndef TESTS_SYNCSCOPE_STUCK_STUCK_H
#define TESTS_SYNCSCOPE_STUCK_STUCK_H

#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/system.h"

struct stuck_case {
    const char *name;
    /* It is ready once this many threads, of any of its processes, are blocked other than in a
     * sleep. */
    int blocked;
    /* The kinds of the findings and then of the notes, as for the cases in faults/. */
    const char *expected;
    /*
     * Where else that must hold: c in a core, s in a static and stripped program, p under
     * libsync-pthread.so, and k under `syncscope check`.
     */
    const char *ways;
    const char *opening; /* a regular expression for the report's first line */
    void (*run)(void);
};

/* Each array ends with an entry that is all zero. */
extern const struct stuck_case glibc_cases[], kernel_cases[], libsync_cases[], quiet_cases[];

#define NAMED static __attribute__((noinline))

#define MUST(condition) \
    ((condition) ? (void)0 : die(1, "%s:%d: %s", __FILE__, __LINE__, #condition))

extern pthread_mutex_t first, second;

pthread_t spawn(const char *name, void (*function)(void));

/* Returns once two threads have called it. It only sleeps, so the caller does not count as blocked.
 */
void meet(void);

/* Wakes every few milliseconds, for ever. */
_Noreturn void tick(void);

/* Runs them as "left" and "right", and ticks. */
_Noreturn void run_pair(void (*left)(void), void (*right)(void));

/* Two threads deadlock if each calls one of these. */
void first_then_second(void);
void second_then_first(void);

/* Runs the function in a child, which does not die with its parent. */
pid_t fork_to(void (*function)(void));

/* Returns once the thread is blocked in that system call. */
void await_call(const _Atomic pid_t *thread, long call);

#endif
