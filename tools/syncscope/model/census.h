/* What the first run of a search has counted, by which the later runs weigh their choices. */
#ifndef SYNCSCOPE_MODEL_CENSUS_H
#define SYNCSCOPE_MODEL_CENSUS_H

#include <stdint.h>

struct census {
    uint32_t steps;
};

#endif
