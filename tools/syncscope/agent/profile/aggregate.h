/*
 * The *aggregate* is the profile of the whole process, into which the threads' trees are drained.
 * It is what a MESSAGE_SNAPSHOT carries to the command. Call these inside the guard.
 */
#ifndef SYNCSCOPE_AGENT_PROFILE_AGGREGATE_H
#define SYNCSCOPE_AGENT_PROFILE_AGGREGATE_H

#include "model/format.h"

struct aggregate {
    struct profile ended;   /* every wait that has ended, and every holder, since the start */
    struct profile ongoing; /* the waits that were open at the last update, timed up to then */
    bool changed;           /* set when `ended` changes; the caller clears it */
    /* Arrays of struct trace_event: what the last update took, and the waits that were then open.
     */
    struct buffer events, open_waits;
    struct table rows; /* from the address of a stack or a lock to its row in `ended` */
    uint32_t process_id;
    const char *command;
};

/* A process has only one aggregate. Both functions return false if there is no memory. */
bool aggregate_init(struct aggregate *aggregate, uint32_t process_id, const char *command);

/* Drains every thread. Calls must not overlap each other or a fork. */
bool aggregate_update(struct aggregate *aggregate);

#endif
