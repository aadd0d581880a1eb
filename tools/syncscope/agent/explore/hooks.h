/*
 * What libsyncscope-explore.so tells the agent of instrumented code. Both are of one installation.
 * Each call comes just before its access. Without the agent they are not defined.
 */
#ifndef SYNCSCOPE_AGENT_EXPLORE_HOOKS_H
#define SYNCSCOPE_AGENT_EXPLORE_HOOKS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define HOOK __attribute__((visibility("default")))

/* `order` is an __ATOMIC_ constant, and an atomic has at most 8 bytes. */
HOOK void syncscope_explore_access(const volatile void *address, size_t size, bool writes);
HOOK void syncscope_explore_store(const volatile void *address, size_t size, uint64_t value,
                                  int order);
HOOK void syncscope_explore_modify(const volatile void *address, size_t size);
HOOK void syncscope_explore_fence(int order);

/* TSan's annotations: whoever acquires the address sees what was stored before its releases. */
HOOK void syncscope_explore_release(const volatile void *address);
HOOK void syncscope_explore_acquire(const volatile void *address);

/* After a read-modify-write, or a compare-and-swap that failed. */
HOOK void syncscope_explore_modified(const volatile void *address, size_t size, uint64_t before,
                                     int order);

/* Returns false if the caller is to do the load itself. */
HOOK bool syncscope_explore_load(const volatile void *address, size_t size, int order,
                                 uint64_t *value);

#endif
