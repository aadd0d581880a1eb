/* The two rate limits of a contention record, and their tuning. */
#include "agent/profile/sampler.h"

enum {
    /*
     * A wait that joins costs the lock's users 0.5 to 2 us in all. Once BURST waits have come
     * closer together than WAIT_INTERVAL, a stride keeps the ones that join about JOIN_INTERVAL
     * apart. libsync's waits are cheaper than pthread's, so the same cost matters at a lower rate.
     */
    WAIT_INTERVAL = 4000,
    LIBSYNC_WAIT_INTERVAL = 8000,
    JOIN_INTERVAL = 96000,
    BURST = 2000,
    /* The credit after a change of stride. It must run out or double before the next change. */
    FRESH_CREDIT = 16 * JOIN_INTERVAL,
    MAX_STRIDE = 1024,
    STRIDE_LIFETIME = 100000000,
    /* Reporting a release takes up to 1 us, all of it while the lock is held. */
    RELEASE_INTERVAL = 12000,
    /*
     * Releases are sampled below this credit, so that one slow release does not end the sampling.
     */
    LEAST_RELEASE_CREDIT = 50 * RELEASE_INTERVAL,
};

static int64_t at_most(int64_t value, int64_t most)
{
    return value < most ? value : most;
}

void sampler_note_join(struct sampler *sampler, enum kind kind, int64_t now)
{
    const int64_t interval = kind_is_libsyncs(kind) ? LIBSYNC_WAIT_INTERVAL : WAIT_INTERVAL;
    const uint32_t least_stride = (uint32_t)(JOIN_INTERVAL / interval / 2);

    sampler_expire_stride(sampler, now);
    sampler->join_credit += now - sampler->last_join - (sampler->stride ? JOIN_INTERVAL : interval);
    sampler->last_join = now;
    if (sampler->join_credit < 0) {
        if (sampler->stride < MAX_STRIDE)
            sampler->stride = 2 * (sampler->stride ? sampler->stride : least_stride);
        sampler->join_credit = FRESH_CREDIT;
    } else if (!sampler->stride) {
        sampler->join_credit = at_most(sampler->join_credit, BURST * interval);
    } else if (sampler->join_credit > 2 * FRESH_CREDIT) {
        sampler->stride = sampler->stride > least_stride ? sampler->stride / 2 : 0;
        sampler->join_credit = FRESH_CREDIT;
    }
}

bool sampler_note_release(struct sampler *sampler, int64_t since_last)
{
    const int64_t credit = sampler->release_credit + since_last - RELEASE_INTERVAL;

    sampler->release_credit = credit < 0 ? 0 : at_most(credit, BURST * RELEASE_INTERVAL);
    return sampler->stride || sampler->release_credit < LEAST_RELEASE_CREDIT;
}

void sampler_expire_stride(struct sampler *sampler, int64_t now)
{
    if (now - sampler->last_join > STRIDE_LIFETIME)
        sampler->stride = 0;
}
