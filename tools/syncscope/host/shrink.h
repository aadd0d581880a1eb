#ifndef SYNCSCOPE_HOST_SHRINK_H
#define SYNCSCOPE_HOST_SHRINK_H

#include "host/schedule.h"
#include "host/worker.h"

/* Takes out deviations for as long as it still fails alike. Returns false if it never did again. */
bool shrink(struct schedule *schedule, struct worker *worker);

#endif
