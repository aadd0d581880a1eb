/* A spin lock in a library that is not instrumented. */
#ifndef TESTS_SYNCSCOPE_WEAK_UNSEEN_H
#define TESTS_SYNCSCOPE_WEAK_UNSEEN_H

#pragma GCC visibility push(default)
void unseen_lock(void);
void unseen_unlock(void);
void unseen_call_locked(void (*function)(void));
#pragma GCC visibility pop

#endif
