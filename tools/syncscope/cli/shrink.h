#ifndef SYNCSCOPE_CLI_SHRINK_H
#define SYNCSCOPE_CLI_SHRINK_H

#include "cli/schedule.h"
#include "cli/worker.h"

/* Takes out deviations for as long as it still fails alike. Returns false if it never did again. */
bool shrink(struct schedule *schedule, struct worker *worker);

#endif
