/*
 * Tells when a thread is in instrumented code, and when it is in a library, shared or static, whose
 * synchronization cannot be seen. Such a library is assumed to synchronize fully each time that it
 * runs: see hb_unseen_code(). That can hide a race in one schedule, but not in one where the two
 * accesses follow each other directly.
 *
 * libc is not such a library, since its calls that synchronize are simulated. Nor are the
 * most used parts of libstdc++.
 */
#ifndef SYNCSCOPE_AGENT_EXPLORE_INSTRUMENTED_CODE_H
#define SYNCSCOPE_AGENT_EXPLORE_INSTRUMENTED_CODE_H

#include <stdbool.h>
#include <stdint.h>

/* Finds the modules that have been loaded since the last call, and diverts their library calls. */
void instrumented_scan(void);

/* The rest are for a controlled thread. */

/* It makes a simulated call, from code of either sort. */
void instrumented_note_call(void);

/* It is running instrumented code. */
void instrumented_resume(void);

/* It enters an instrumented function that will return to `caller`, or leaves the innermost one. */
void instrumented_enter(const void *caller);
void instrumented_leave(void);

/* A hash of `code` and of the thread's instrumented callers, which is the same in every process. */
uint64_t instrumented_site(const void *code);

/* The address's offset in an instrumented module, or 0 if it is in none. */
uintptr_t instrumented_offset(uintptr_t address);

/* Whether the address is in the initialized variables of an instrumented module. */
bool instrumented_has_initializer(uintptr_t address);

#endif
