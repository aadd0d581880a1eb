/* A compiler may copy a call or an unlock, so that one stack in the source is several nodes. */
#ifndef SYNCSCOPE_ANALYSIS_HOLDER_GROUPS_H
#define SYNCSCOPE_ANALYSIS_HOLDER_GROUPS_H

#include "model/profile.h"

/*
 * For a profile that has its labels: gives each holder a hold site for each of its locks, and
 * returns for each node the first that a report would show as the same holder. The caller frees it.
 */
uint32_t *group_holders(struct profile *profile);

#endif
