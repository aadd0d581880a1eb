/* A spin lock in a library that is not instrumented. */
#ifndef TESTS_SYNCSCOPE_WEAK_UNSEEN_H
#define TESTS_SYNCSCOPE_WEAK_UNSEEN_H

#include <stddef.h>

#pragma GCC visibility push(default)
void unseen_lock(void);
void unseen_unlock(void);
void unseen_call_locked(void (*function)(void));
/* Copies under that lock. */
void unseen_copy(void *to, const void *from, size_t size);
#pragma GCC visibility pop

#endif
