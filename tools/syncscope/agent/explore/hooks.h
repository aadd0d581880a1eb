/*
 * The calls by which libsyncscope-explore.so (runtime.c) tells the agent what instrumented code
 * does. Both come from one installation, so this is not a stable interface. Without the agent these
 * symbols are undefined.
 *
 * A hook is called just before its access, unless it says otherwise. `order` is an __ATOMIC_
 * constant. An atomic has 1, 2, 4, 8 or 16 bytes, and `value` and `before` point to as many.
 */
#ifndef SYNCSCOPE_AGENT_EXPLORE_HOOKS_H
#define SYNCSCOPE_AGENT_EXPLORE_HOOKS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "agent/explore/atomic_value.h"

#define HOOK __attribute__((visibility("default")))

enum plain_access {
    PLAIN_READ,
    PLAIN_WRITE,
    PLAIN_REWRITE, /* a destructor sets the vtable pointer to what it is already, which is harmless
                    */
};

/* A non-atomic access. `code` is where the program makes it. */
HOOK void syncscope_explore_access(const volatile void *address, size_t size,
                                   enum plain_access access, const void *code);

/* These return false if the caller must do the load or the store itself. */
HOOK bool syncscope_explore_load(const volatile void *address, size_t size, int order, void *value);
HOOK bool syncscope_explore_store(const volatile void *address, size_t size, const void *value,
                                  int order);

/*
 * Called before and after a read-modify-write, including a compare-and-swap that fails. If the
 * first returns true, the operation must be made on the old value in `stale`, and not on the
 * variable. `after` is NULL if it wrote nothing.
 */
HOOK bool syncscope_explore_modify(const volatile void *address, size_t size,
                                   const struct modification *how, void *stale);
HOOK void syncscope_explore_modified(const volatile void *address, size_t size, const void *before,
                                     const volatile void *after, int order);

/* Called between those two, for a weak compare-and-swap of the variable itself. */
HOOK bool syncscope_explore_fails_spuriously(void);

HOOK void syncscope_explore_fence(int order);

/* The constructors of an instrumented module are running. */
HOOK void syncscope_explore_loaded(void);

/* An instrumented function begins, and will return to `caller`; or it returns. */
HOOK void syncscope_explore_enter(const void *caller);
HOOK void syncscope_explore_leave(void);

/* The rest are for annotations. `shared` is true for a reader of a lock. */
HOOK void syncscope_explore_release(const volatile void *address, bool shared);
HOOK void syncscope_explore_acquire(const volatile void *address, bool shared);

/* While the sum of the thread's changes is above 0, its accesses are not checked for races. */
HOOK void syncscope_explore_ignore(int change);
HOOK void syncscope_explore_allow_races(const volatile void *address, size_t size);

#endif
