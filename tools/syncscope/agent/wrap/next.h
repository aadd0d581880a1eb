/*
 * The layer below the wrappers. A wrapper emits its events and passes the call on with NEXT(name).
 *
 * By default that is the real function (see real.h). An agent may be built with SIMULATION naming a
 * header that defines the two functions below, and so put its own version of some calls in between.
 */
#ifndef SYNCSCOPE_AGENT_WRAP_NEXT_H
#define SYNCSCOPE_AGENT_WRAP_NEXT_H

#include "agent/real.h"

/* Whether this build may simulate the function. If so, a wrapper must not do its work inline. */
static inline bool is_simulated(enum real_function which);

/* The function that the calling thread must call now. */
static inline any_function_t *next_function(enum real_function which);

/* The caller is about to try a lock. If that fails and `will_wait`, it waits with no deadline. */
static inline void note_try(bool will_wait);

/* The caller is about to initialize or destroy the object. */
static inline void note_lifetime(const volatile void *object);

#ifdef SIMULATION
#include SIMULATION
#else
static inline bool is_simulated(enum real_function which)
{
    (void)which;
    return false;
}

static inline any_function_t *next_function(enum real_function which)
{
    return real_function(which);
}

static inline void note_try(bool will_wait)
{
    (void)will_wait;
}

static inline void note_lifetime(const volatile void *object)
{
    (void)object;
}
#endif

#define NEXT(name) ((__typeof__(name) *)next_function(REAL_##name))
#define NEXT_OLD(name) ((__typeof__(name) *)next_function(REAL_old_##name))

#endif
