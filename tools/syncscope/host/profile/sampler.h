/*
 * Decides when to sample the program's processes, so that it costs a small share of one CPU.
 *
 * What holders do matters only while a thread waits for a lock. So the sampling is stratified: the
 * command often *polls* for whether one does, and samples those moments at a higher rate than the
 * others. A tick is weighted by the time of the polls in its stratum that it stands for.
 */
#ifndef SYNCSCOPE_HOST_PROFILE_SAMPLER_H
#define SYNCSCOPE_HOST_PROFILE_SAMPLER_H

#include "host/mailboxes.h"
#include "host/profile/processors.h"
#include "host/profile/recording.h"

struct stratum {
    int64_t credit;    /* a token bucket, in nanoseconds of processor time */
    int64_t unsampled; /* the time of its polls since its last tick */
};

struct sampler {
    struct sampled_process *processes;
    int64_t started, last_poll, next_poll, next_search;
    struct stratum quiet, waiting;
    struct processors processors;
    int64_t idle_time, idle_read_at; /* the last reading of machine_idle_time() */
    bool machine_is_busy;
};

/* The first tick is at `from`. */
void sampler_init(struct sampler *sampler, int64_t from);
void sampler_free(struct sampler *sampler);

/* Call it for each message. It learns of processes, and of their execs. */
void sampler_take(struct sampler *sampler, const struct message *message);

/* Takes the samples that are due. Returns the milliseconds until the next. */
int sampler_run(struct sampler *sampler, struct recording *recording,
                const struct mailboxes *mailboxes);

#endif
