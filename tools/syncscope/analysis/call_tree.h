/* Turns a profile's tree of raw addresses into a report's tree of named calls. */
#ifndef SYNCSCOPE_ANALYSIS_CALL_TREE_H
#define SYNCSCOPE_ANALYSIS_CALL_TREE_H

#include "model/report.h"

/*
 * Adds every stack of `profile` to the report. Returns the call for each node of the profile, in an
 * array that the caller frees. That of COMPLETE_ROOT is NO_ROW.
 */
uint32_t *add_call_tree(struct report *report, const struct profile *profile);

/* Adds a stack of one frame that stands for a missing stack, such as "[holder not seen]". */
uint32_t add_placeholder_call(struct report *report, const char *name);

/* The innermost frame of the GIL's holders, which keeps them apart from a lock's at that line. */
#define DROPS_GIL "drop_gil"

/* Adds such a frame as the callee of `caller`. */
uint32_t add_remark_call(struct report *report, uint32_t caller, const char *name);

/*
 * A holder's stack may end in the function that took the lock, if its unlock was a tail call. That
 * would read as a waiter's, so this gives the call into it instead.
 */
uint32_t skip_locking_calls(const struct report *report, uint32_t innermost);

/*
 * The same stack without the callers of its OpenMP region, if it is in one. Only the thread that
 * began the region has those, and they would set it apart from the rest of its team.
 */
uint32_t cut_at_parallel_region(struct report *report, uint32_t innermost);

/* For a stack that ends inside libsync: the call with which the program entered the library. */
uint32_t skip_libsync_calls(const struct report *report, uint32_t innermost);

#endif
