/*
 * The explorer stands where libc stood: it puts its own functions in the wrappers' table of real
 * ones. So the wrappers and the checker see the same calls and results as ever.
 */
#ifndef SYNCSCOPE_AGENT_EXPLORE_GENUINE_H
#define SYNCSCOPE_AGENT_EXPLORE_GENUINE_H

#include <sys/syscall.h>

#include "agent/real.h"

extern AGENT_HIDDEN any_function_t *genuine_functions[REAL_COUNT];

#define GENUINE(name) ((__typeof__(name) *)genuine_functions[REAL_##name])

static inline void stand_in(enum real_function which, any_function_t *function)
{
    atomic_store_explicit(&real_functions[which], function, memory_order_relaxed);
}

/* The comparison is there to check the type. */
#define STAND_IN(name, function) \
    ((void)sizeof(GENUINE(name) == (function)), stand_in(REAL_##name, (any_function_t *)(function)))

static inline void genuine_futex(_Atomic uint32_t *word, int operation, uint32_t value)
{
    (void)GENUINE(syscall)(SYS_futex, word, operation, value, NULL);
}

/* Each file that stands in for some. */
void simulate_allocator(void);
void simulate_locks(void);
void simulate_waits(void);
void simulate_threads(void);
void simulate_kernel(void);

#endif
