/* How the rows of one profile map to those of the report that it is being added to. */
#ifndef SYNCSCOPE_ANALYSIS_NAMING_H
#define SYNCSCOPE_ANALYSIS_NAMING_H

#include "model/report.h"

struct naming {
    struct report *report;
    const struct profile *profile;
    enum side side;
    uint32_t *calls; /* for each node */
    uint32_t *locks; /* for each lock, once aggregate.c has named it */
};

/* The call to show for a stack that has that role on that lock of the profile's. */
uint32_t call_in_role(const struct naming *naming, uint32_t node, uint32_t lock, enum role role);

/* The call to show for a stack that may end anywhere, even in libsync. */
uint32_t call_of_node(const struct naming *naming, uint32_t node);

/* Adds to the attribution, on this profile's side. */
void add_attribution(const struct naming *naming, struct attribution_key key,
                     struct metrics metrics);

#endif
