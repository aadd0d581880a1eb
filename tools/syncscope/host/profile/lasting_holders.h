/*
 * A holder is blamed as it unlocks, so one that never does, as in a deadlock, would go unseen. This
 * finds such holders from outside, as `syncscope inspect` does.
 */
#ifndef SYNCSCOPE_HOST_PROFILE_LASTING_HOLDERS_H
#define SYNCSCOPE_HOST_PROFILE_LASTING_HOLDERS_H

#include <sys/types.h>

#include "model/profile.h"

struct lasting_holder {
    struct lasting_holder_key {
        uint64_t waiter; /* a thread's id in its own PID namespace */
    } key;
    uint32_t node; /* where the holder is now */
};

/* Fills the table with each thread of the process that waits for a lock whose holder is found. */
void find_lasting_holders(pid_t process, struct profile *stacks, struct table *holders);

#endif
