/* Finds the program's processes, and samples them when sampling_plan.h says to. */
#ifndef SYNCSCOPE_HOST_PROFILE_SAMPLER_H
#define SYNCSCOPE_HOST_PROFILE_SAMPLER_H

#include "host/mailboxes.h"
#include "host/profile/processors.h"
#include "host/profile/recording.h"
#include "host/profile/sampling_plan.h"

struct sampler {
    struct sampled_process *processes;
    struct sampling_plan plan;
    int64_t next_search;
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
