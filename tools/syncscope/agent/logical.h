/*
 * A runtime's own frames, from sync/frames.h. They go innermost in a stack, since their addresses
 * need not be on the C stack. A thread reads only its own, and so takes no lock of the runtime's.
 */
#ifndef SYNCSCOPE_AGENT_LOGICAL_H
#define SYNCSCOPE_AGENT_LOGICAL_H

#include <sync/frames.h>

#include "agent/modules.h"

/* What the thread last switched to, with any copy of libsync. */
extern AGENT_HIDDEN AGENT_THREAD_LOCAL const sync_frames_t *logical_frames;

static inline bool has_logical_frames(void)
{
    return SYNC_IMPL_UNLIKELY(logical_frames != NULL) && logical_frames->impl_count != 0;
}

/*
 * Fills up to `room` places, at least 1, before `end` with the innermost frames, as a stack has
 * them. Returns how many. If some are left out, the outermost place says so.
 */
size_t logical_frames_read(struct code_address *end, size_t room, bool keep_recursion);

#endif
