/* Lists every thread of an inspection, with those that matter most first and equal stacks together.
 */
#ifndef SYNCSCOPE_HOST_INSPECT_OVERVIEW_H
#define SYNCSCOPE_HOST_INSPECT_OVERVIEW_H

#include "host/findings.h"
#include "host/inspect/target.h"

/* Threads that `shown` or `also_shown` print are marked so. Either may be NULL. The caller owns the
 * result. */
struct finding *overview_of(struct inspection *inspection, enum finding_kind kind,
                            const struct findings *shown, const struct finding *also_shown);

#endif
