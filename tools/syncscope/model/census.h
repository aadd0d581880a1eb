/* What the first run of a search has counted, by which the later runs weigh their choices. */
#ifndef SYNCSCOPE_MODEL_CENSUS_H
#define SYNCSCOPE_MODEL_CENSUS_H

#include <stdint.h>

enum {
    PLACE_SIZE = 4,
    PLACE_COUNT = 4096 / PLACE_SIZE,
    CENSUS_THREADS = 256, /* the steps of later threads are not counted */
};

/*
 * With address randomization, only the offset within a page is the same in every process. So the
 * search knows an address only by its *place*, which it shares with one word of every other page.
 */
static inline uint32_t place_of(const volatile void *address)
{
    return (uint32_t)((uintptr_t)address / PLACE_SIZE % PLACE_COUNT);
}

struct census {
    /* The places at which two threads used one address, and at least one of them wrote it. */
    uint32_t contended_count;
    uint16_t contended[PLACE_COUNT];
    /* The uses of each place. A count stays at its maximum once it gets there. */
    uint16_t uses[PLACE_COUNT];
    uint16_t uses_by_thread[PLACE_COUNT][CENSUS_THREADS];
};

#endif
