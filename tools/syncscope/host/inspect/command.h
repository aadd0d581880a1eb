/* `syncscope inspect`: explains what a running process, or the one in a core file, waits for. */
#ifndef SYNCSCOPE_HOST_INSPECT_COMMAND_H
#define SYNCSCOPE_HOST_INSPECT_COMMAND_H

#include <sys/types.h>

#include "host/suppress.h"

struct inspect_options {
    pid_t process;                        /* unless there is a core */
    const char *core, *program;           /* either may be NULL */
    const char *json_path, *debug_folder; /* likewise */
    struct suppressions suppressions;
};

/* Returns the exit status, or exits with a message. */
int inspect_run(const struct inspect_options *options);

#endif
