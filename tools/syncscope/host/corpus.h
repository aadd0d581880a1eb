/*
 * Feedback between the runs of a search, as in a coverage-guided fuzzer.
 *
 * A deep bug needs several unlikely choices in a row, and each of them tends to leave the program's
 * atomic variables in a state that few runs reach. When a run reaches one that no earlier run
 * did, the corpus may keep its choices up to that step. Half of the later runs follow one of those
 * prefixes, and search on from its end, so the choices need not all be made in one run.
 *
 * A run's prefix depends only on the runs that are at least CORPUS_LAG before it, taken in order.
 * So it is the same whatever the number of jobs. The caller serializes all calls.
 */
#ifndef SYNCSCOPE_HOST_CORPUS_H
#define SYNCSCOPE_HOST_CORPUS_H

#include "model/control_block.h"

enum {
    CORPUS_LAG = 128, /* it is also the most runs that can be under way at once */
};

struct prefix {
    uint32_t steps; /* 0 for a run that searches from its start */
    uint32_t count;
    struct deviation *deviations; /* those of the first `steps` steps, in order */
};

struct corpus *corpus_new(uint64_t seed);
void corpus_free(struct corpus *corpus);

/* Whether every run on which this one depends has ended. */
bool corpus_is_ready_for(const struct corpus *corpus, uint64_t run);

/*
 * Runs begin in the order of their numbers. This tells the control block which variables to report.
 * The result lasts until the next call.
 */
struct prefix corpus_begin_run(struct corpus *corpus, uint64_t run, struct control_block *control);

void corpus_end_run(struct corpus *corpus, uint64_t run, const struct control_block *control);

#endif
