/*
 * The calls by which libsyncscope-explore.so (runtime.c) tells the agent what instrumented code
 * does. Both come from one installation, so this is not a stable interface. Without the agent these
 * symbols are undefined.
 *
 * A hook is called just before its access, unless it says otherwise. `order` is an __ATOMIC_
 * constant, and an atomic has at most 8 bytes.
 */
#ifndef SYNCSCOPE_AGENT_EXPLORE_HOOKS_H
#define SYNCSCOPE_AGENT_EXPLORE_HOOKS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define HOOK __attribute__((visibility("default")))

/* A plain, non-atomic access. */
HOOK void syncscope_explore_access(const volatile void *address, size_t size, bool writes);

/* Returns false if it has not set `value`. The caller must then do the load itself. */
HOOK bool syncscope_explore_load(const volatile void *address, size_t size, int order,
                                 uint64_t *value);

HOOK void syncscope_explore_store(const volatile void *address, size_t size, uint64_t value,
                                  int order);

/* Called before and after a read-modify-write, including a compare-and-swap that fails. */
HOOK void syncscope_explore_modify(const volatile void *address);
HOOK void syncscope_explore_modified(const volatile void *address, size_t size, uint64_t before,
                                     int order);

HOOK void syncscope_explore_fence(int order);

/* TSan's annotations. A thread that acquires the address sees all stores before its releases. */
HOOK void syncscope_explore_release(const volatile void *address);
HOOK void syncscope_explore_acquire(const volatile void *address);

#endif
