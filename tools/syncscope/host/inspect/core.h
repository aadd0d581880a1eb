/* Reads a process from a core file, as the kernel or gcore writes one. */
#ifndef SYNCSCOPE_HOST_INSPECT_CORE_H
#define SYNCSCOPE_HOST_INSPECT_CORE_H

#include "host/inspect/target.h"

/*
 * Reads the headers and the notes, and leaves the memory to be read as it is needed. `program`
 * replaces the executable that the core names, unless it is NULL. If the core or its executable
 * cannot be used, this exits with a message.
 */
struct target *core_target(struct inspection *inspection, const char *path, const char *program);

#endif
