/* How far an exhaustive search got, if no run of it failed. */
#ifndef SYNCSCOPE_MODEL_PROOF_H
#define SYNCSCOPE_MODEL_PROOF_H

#include "model/transition_log.h"

struct proof {
    bool is_complete;
    enum log_state
        obstacle;          /* LOG_IS_CLOSED if there was none, and only a limit can have ended it */
    uint64_t sampled_runs; /* the random ones that followed */
};

#endif
