/*
 * Finds the real function behind a wrapper for a library other than libc. That library may be
 * loaded late, privately and more than once, so the answer depends on who calls.
 */
#ifndef SYNCSCOPE_AGENT_CHECK_FOREIGN_SYMBOLS_H
#define SYNCSCOPE_AGENT_CHECK_FOREIGN_SYMBOLS_H

#include "agent/real.h"

/* Notes which modules were loaded with the program. */
void foreign_symbols_start(void);

/*
 * The definition to which the loader would have bound the module at `caller`. `name` must be a
 * literal. NULL if there is none, as when a weak reference has found only the agent's.
 */
any_function_t *foreign_function(const char *name, uintptr_t caller);

#endif
