#include "agent/profile/pacing.h"

enum {
    /*
     * A wait that joins costs the lock's users 0.5 to 2 us in all. Once waits have come closer than
     * the first interval for a whole burst, a stride keeps those that join about JOIN_INTERVAL
     * apart. libsync's waits are cheaper than pthread's, and so feel the cost sooner.
     */
    WAIT_INTERVAL = 4000,
    LIBSYNC_WAIT_INTERVAL = 8000,
    JOIN_INTERVAL = 96000,
    BURST = 2000,
    /* The credit after a change of stride, which the next change must use up or double. */
    FRESH_CREDIT = 16 * JOIN_INTERVAL,
    MAX_STRIDE = 1024,
    STRIDE_LIFE = 100000000,
    /* Noting a release takes up to 1 us, all of it inside the hold. */
    RELEASE_INTERVAL = 12000,
    /* One slow release among fast ones must not end the sampling. */
    LEAST_RELEASE_CREDIT = 50 * RELEASE_INTERVAL,
};

static int64_t at_most(int64_t value, int64_t most)
{
    return value < most ? value : most;
}

void pacing_note_join(struct pacing *pacing, enum kind kind, int64_t now)
{
    const int64_t interval = kind >= FIRST_SYNC_KIND ? LIBSYNC_WAIT_INTERVAL : WAIT_INTERVAL;
    const uint32_t least_stride = (uint32_t)(JOIN_INTERVAL / interval / 2);

    pacing_review(pacing, now);
    pacing->join_credit += now - pacing->last_join - (pacing->stride ? JOIN_INTERVAL : interval);
    pacing->last_join = now;
    if (pacing->join_credit < 0) {
        if (pacing->stride < MAX_STRIDE)
            pacing->stride = 2 * (pacing->stride ? pacing->stride : least_stride);
        pacing->join_credit = FRESH_CREDIT;
    } else if (!pacing->stride) {
        pacing->join_credit = at_most(pacing->join_credit, BURST * interval);
    } else if (pacing->join_credit > 2 * FRESH_CREDIT) {
        pacing->stride = pacing->stride > least_stride ? pacing->stride / 2 : 0;
        pacing->join_credit = FRESH_CREDIT;
    }
}

bool pacing_note_release(struct pacing *pacing, int64_t since_last)
{
    const int64_t credit = pacing->release_credit + since_last - RELEASE_INTERVAL;

    pacing->release_credit = credit < 0 ? 0 : at_most(credit, BURST * RELEASE_INTERVAL);
    return pacing->stride || pacing->release_credit < LEAST_RELEASE_CREDIT;
}

void pacing_review(struct pacing *pacing, int64_t now)
{
    if (now - pacing->last_join > STRIDE_LIFE)
        pacing->stride = 0;
}
