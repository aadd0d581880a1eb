/* Turns an inspection into findings and notes, which are plain data for report/. */
#ifndef SYNCSCOPE_HOST_INSPECT_EXPLAIN_H
#define SYNCSCOPE_HOST_INSPECT_EXPLAIN_H

#include "host/inspect/hangs.h"
#include "model/finding.h"

/* Each marks the tasks that it lists as reported. The caller owns the result. */

/* A finding, or a note if the hang is inferred or a timer may end it. */
struct finding *explain_hang(const struct hang *hang);

/* A stall note on a task's wait, followed from holder to holder as far as it is known. */
struct finding *explain_chain(struct task *task);

/* A note on a process all of whose threads wait for each other's signals. */
struct finding *explain_all_blocked(struct target *target);

/* The same as explain_chain() for the first process's main thread. NULL if there is no thread. */
struct finding *explain_main_thread(const struct inspection *inspection);

#endif
