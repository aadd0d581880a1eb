/*
 * Merges the profiler's snapshots from all processes into one profile. Each snapshot holds all of
 * its agent's data so far, so only the latest from each agent is kept.
 */
#ifndef SYNCSCOPE_HOST_RECORDING_H
#define SYNCSCOPE_HOST_RECORDING_H

#include "model/message.h"
#include "model/profile.h"

struct recording {
    struct profile ended;          /* the processes that have ended, merged */
    unsigned ended_count;          /* how many of those had any waits */
    struct agent_snapshot *latest; /* of each agent in the other processes */
    /* How many children of fork have sent a snapshot. They send no MESSAGE_LOADED to count. */
    uint32_t forked_count;
    bool changed; /* the caller clears it */
};

void recording_init(struct recording *recording);
void recording_free(struct recording *recording);

/* Takes any message, and ignores all but snapshots. */
void recording_take(struct recording *recording, const struct message *message);

/* Call after the process's last message, so that its snapshots can be merged and freed. */
void recording_end_process(struct recording *recording, pid_t process);

/* Initializes `whole` with the data of all processes, ended or not. */
void recording_merge(const struct recording *recording, struct profile *whole);

#endif
