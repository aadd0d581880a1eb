/*
 * Decides when a contention record is accessed so often that waits or releases must be sampled (see
 * contention.h). Each rate is limited by a token bucket: passing time earns credit, and each access
 * spends some. Times are in nanoseconds.
 */
#ifndef SYNCSCOPE_AGENT_PROFILE_SAMPLER_H
#define SYNCSCOPE_AGENT_PROFILE_SAMPLER_H

#include <stdint.h>

#include "model/kinds.h"

/* All zero is the state of a lock that has long been quiet. */
struct sampler {
    int64_t last_join;
    int64_t join_credit, release_credit; /* the two token buckets */
    uint32_t stride;                     /* one wait in this many joins the record; 0 if all do */
};

/* Accounts for a wait that joins the record, and may double, halve, start or end the stride. */
void sampler_note_join(struct sampler *sampler, enum kind kind, int64_t now);

/* Returns whether releases come too fast for all of them to be reported. */
bool sampler_note_release(struct sampler *sampler, int64_t since_last);

/* Ends the stride if no wait has joined for so long that no thread can still be skipping. */
void sampler_expire_stride(struct sampler *sampler, int64_t now);

#endif
