/* Finds the description of its records that each copy of libsync has. */
#ifndef SYNCSCOPE_HOST_INSPECT_LIBSYNC_COPY_H
#define SYNCSCOPE_HOST_INSPECT_LIBSYNC_COPY_H

#include "analysis/parked.h"
#include "host/inspect/modules.h"

/* Returns false if the module has no copy, or one of another version, which it notes in the target.
 */
bool read_libsync_copy(const struct target_module *module, struct libsync_copy *copy);

#endif
