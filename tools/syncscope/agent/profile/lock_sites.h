/*
 * Where each thread acquired its last few locks. A function that ends in a tail call to an unlock
 * has left the stack by then, and stack_capture() uses this to put it back.
 */
#ifndef SYNCSCOPE_AGENT_PROFILE_LOCK_SITES_H
#define SYNCSCOPE_AGENT_PROFILE_LOCK_SITES_H

#include "agent/guard.h"

enum {
    LOCK_SITE_BITS = 4
};

struct lock_site {
    const volatile void *lock;
    void *return_address, *frame; /* of the call that acquired it */
};

/* Indexed by the hash of the lock's address. */
extern AGENT_HIDDEN AGENT_THREAD_LOCAL struct lock_site lock_sites[1 << LOCK_SITE_BITS];

#endif
