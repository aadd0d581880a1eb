/* Decides when a ledger is visited too often; see ledger.h. Times are in nanoseconds. */
#ifndef SYNCSCOPE_AGENT_PROFILE_PACING_H
#define SYNCSCOPE_AGENT_PROFILE_PACING_H

#include <stdint.h>

#include "model/kinds.h"

/* All zero is that of a lock that has long been quiet. */
struct pacing {
    int64_t last_join;
    int64_t join_credit, release_credit; /* time earns it, and each visit spends it */
    uint32_t stride;                     /* one wait in so many joins; 0 if all do */
};

void pacing_note_join(struct pacing *pacing, enum kind kind, int64_t now);

/* Returns whether releases come too fast for all to be noted. */
bool pacing_note_release(struct pacing *pacing, int64_t since_last);

/* Ends the stride if no thread can still be keeping out. */
void pacing_review(struct pacing *pacing, int64_t now);

#endif
