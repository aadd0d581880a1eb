/* The random numbers of one run of a search. They depend only on its seed. */
#ifndef SYNCSCOPE_AGENT_EXPLORE_SEARCH_RANDOM_H
#define SYNCSCOPE_AGENT_EXPLORE_SEARCH_RANDOM_H

#include <stdbool.h>
#include <stdint.h>

void random_start(uint64_t seed);

uint32_t random_below(uint32_t bound);

static inline bool one_in(uint32_t count)
{
    return random_below(count) == 0;
}

/* Like random_below(), but a key and a bound get the same answer throughout the run. */
uint32_t random_for_key(uint64_t key, uint32_t bound);

/* Makes one key out of two. */
uint64_t random_join_keys(uint64_t one, uint64_t other);

#endif
