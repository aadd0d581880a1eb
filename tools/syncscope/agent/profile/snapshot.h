/* Gathers the threads' trees into profiles of the process. Call these inside the guard. */
#ifndef SYNCSCOPE_AGENT_PROFILE_SNAPSHOT_H
#define SYNCSCOPE_AGENT_PROFILE_SNAPSHOT_H

#include "model/profile.h"

struct snapshot {
    struct profile ended;   /* every wait that has ended, and every holder, since the start */
    struct profile ongoing; /* the waits that were under way at the last snapshot, up to then */
    bool changed;           /* set when `ended` changes; the caller clears it */
    uint32_t process_id;
    const char *command;
};

/* There is one in a process. Both return false if there is no memory. */
bool snapshot_init(struct snapshot *snapshot, uint32_t process_id, const char *command);

/* One call at a time, and not across a fork. */
bool snapshot_take(struct snapshot *snapshot);

#endif
