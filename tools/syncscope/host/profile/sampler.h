/* Decides when to sample the program's processes, so that it costs a small share of one CPU. */
#ifndef SYNCSCOPE_HOST_PROFILE_SAMPLER_H
#define SYNCSCOPE_HOST_PROFILE_SAMPLER_H

#include "host/profile/processors.h"
#include "host/profile/recording.h"

struct sampler {
    struct sampled_process *processes;
    int64_t started, last_tick, next_tick, next_search;
    int64_t credit; /* a token bucket, in nanoseconds of processor time */
    struct processors processors;
};

/* The first tick is at `from`. */
void sampler_init(struct sampler *sampler, int64_t from);
void sampler_free(struct sampler *sampler);

/* Call it for each message. It learns of processes, and of their execs. */
void sampler_take(struct sampler *sampler, const struct message *message);

/* Takes the samples that are due. Returns the milliseconds until the next. */
int sampler_run(struct sampler *sampler, struct recording *recording);

#endif
