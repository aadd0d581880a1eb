/*
 * Merges the profiler's snapshots from all processes into one profile. Each snapshot holds all of
 * its agent's sums so far, so only the latest from each agent is kept, beside its trace.
 */
#ifndef SYNCSCOPE_HOST_PROFILE_RECORDING_H
#define SYNCSCOPE_HOST_PROFILE_RECORDING_H

#include "host/profile/process_trace.h"

struct recording {
    struct trace_settings settings;
    struct profile sampled; /* the sampler's stacks, with its unseen waits and its flags */
    /* Of the processes that have ended, the one with the most contention, or NULL. */
    struct agent_snapshot *chief;
    uint64_t chief_contention, ended_contention;
    int64_t program_ended;         /* or 0. The caller sets it */
    struct profile ended;          /* the processes that have ended, merged */
    unsigned ended_count;          /* how many of those had any waits */
    struct agent_snapshot *latest; /* of each agent in the other processes */
    /* How many children of fork have sent a snapshot. They send no MESSAGE_LOADED to count. */
    uint32_t forked_count;
    bool changed; /* the caller clears it */
};

/* The recording must not move afterwards. */
void recording_init(struct recording *recording, struct trace_settings settings);
void recording_free(struct recording *recording);

/* Takes any message, and ignores all but snapshots and traces. */
void recording_take(struct recording *recording, const struct message *message);

/* The trace of the process's present agent. If it has sent none, that is NULL unless `adds`. */
struct process_trace *recording_find_trace(struct recording *recording, pid_t process, bool adds);

void recording_add_tick(struct recording *recording, const struct tick *tick);

/* Call after the process's last message, so that its snapshots can be merged and freed. */
void recording_end_process(struct recording *recording, pid_t process);

/* Initializes `whole` with the data of all processes, ended or not. */
void recording_merge(struct recording *recording, struct profile *whole);

/* Adds the gains to such a profile, once it has its labels. */
void recording_estimate(struct recording *recording, struct profile *whole);

#endif
