/*
 * Finds the real function behind a wrapper for a library other than libc. That library may be
 * loaded late, privately and more than once, so the answer depends on who calls.
 */
#ifndef SYNCSCOPE_AGENT_FOREIGN_SYMBOLS_H
#define SYNCSCOPE_AGENT_FOREIGN_SYMBOLS_H

#include "agent/real.h"

/* Notes which modules were loaded with the program. */
void foreign_symbols_start(void);

/*
 * The definition to which the loader would have bound the module at `caller`. `name` must be a
 * literal. NULL if there is none, as when a weak reference has found only the agent's.
 */
any_function_t *foreign_function(const char *name, uintptr_t caller);

/* Every function that is wrapped so takes at most three words, and gives at most one. */
typedef uintptr_t foreign_call_t(void *first, void *second, uintptr_t third);

/*
 * The same, but in place of NULL it gives a function that only returns true. A program that tests
 * for a library by a weak reference would have made no call without the agent.
 */
foreign_call_t *foreign_call(const char *name, uintptr_t caller);

#define FOREIGN(name) foreign_call(name, (uintptr_t)__builtin_return_address(0))

/* Begins the definition of a wrapper that is exported as `symbol`. */
#define DEFINE_FOREIGN(function, symbol)                                                          \
    WRAPPER uintptr_t function(void *first, void *second, uintptr_t third) __asm__(symbol);       \
    uintptr_t function(__attribute__((unused)) void *first, __attribute__((unused)) void *second, \
                       __attribute__((unused)) uintptr_t third)

#endif
