/* Minimizes a failing schedule, by delta debugging. */
#ifndef SYNCSCOPE_HOST_SHRINK_H
#define SYNCSCOPE_HOST_SHRINK_H

#include "host/schedule.h"
#include "host/worker.h"

/*
 * Removes deviations for as long as the run still fails in the same way. Returns false if even the
 * whole schedule does not fail that way a second time.
 */
bool shrink(struct schedule *schedule, struct worker *worker);

#endif
