/*
 * *Logical frames* are a language runtime's own call frames, which it publishes through
 * sync/frames.h. Each becomes a code_address whose module is a MODULE_LOGICAL and whose address is
 * a line number.
 *
 * They are placed innermost in a stack, not among the C frames, since they need not be stored on
 * the C stack. A thread reads only its own, and so takes no lock of the runtime's.
 */
#ifndef SYNCSCOPE_AGENT_LOGICAL_H
#define SYNCSCOPE_AGENT_LOGICAL_H

#include <sync/frames.h>

#include "agent/modules.h"

/* The argument of the thread's last sync_frames_switch(), in any copy of libsync. */
extern AGENT_HIDDEN AGENT_THREAD_LOCAL const sync_frames_t *logical_frames;

static inline bool has_logical_frames(void)
{
    return SYNC_IMPL_UNLIKELY(logical_frames != NULL) && logical_frames->impl_count != 0;
}

/* Copies the names, since the runtime may free them. Returns NULL if there is no memory. */
const struct loaded_module *module_of_function(const char *function, const char *file);

/*
 * Writes the innermost logical frames, outermost first, into the entries just before `end`. It uses
 * at most `room` entries, which must be 1 or more, and returns how many. If frames are left out,
 * the outermost entry is named "[more frames]".
 */
size_t logical_frames_read(struct code_address *end, size_t room, bool keep_recursion);

#endif
