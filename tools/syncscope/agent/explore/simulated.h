#include "agent/real.h"
static inline bool is_simulated(enum real_function which)
{
    (void)which;
    return true;
}
static inline any_function_t *next_function(enum real_function which)
{
    return real_function(which);
}
