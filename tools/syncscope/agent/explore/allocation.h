/* Memory for the explorer's own state. Without it a run can prove nothing, and so is stopped. */
#ifndef SYNCSCOPE_AGENT_EXPLORE_ALLOCATION_H
#define SYNCSCOPE_AGENT_EXPLORE_ALLOCATION_H

#include "base/arena.h"
#include "base/table.h"

__attribute__((noreturn)) void stop_for_memory(void);

/* A zeroed block, for arena_free(). */
void *allocate_or_stop(size_t size);

/* Finds the row with that key, or adds it with all else zero. */
void *row_or_stop(struct table *table, const void *key);

#endif
