/*
 * Starts a program with an agent preloaded. In other respects the program inherits what it would
 * have from the shell: the signal mask, the ignored signals and the descriptors.
 */
#ifndef SYNCSCOPE_HOST_SPAWN_H
#define SYNCSCOPE_HOST_SPAWN_H

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

#include "model/message.h"

/* A debugger gets the agent's path in this variable, and passes it on as LD_PRELOAD. */
#define PRELOAD_VARIABLE "SYNCSCOPE_PRELOAD"

struct spawn_options {
    char **command;
    const char *agent_name;
    const uint64_t *settings;             /* SETTING_COUNT of them */
    bool is_debugger;                     /* so the agent is not for this process, but its child */
    void (*prepare)(const void *context); /* runs in the child just before exec; or NULL */
    const void *context;
};

/*
 * Records what the program must inherit, so call it before opening any file or changing any signal.
 * Exits if the agent cannot be loaded into that program.
 */
void spawn_prepare(const char *program);

/* Returns the id of the new child. Exits, with status 126 or 127, if exec fails. */
pid_t spawn(const struct spawn_options *options);

/* Goes back to the signal mask that spawn_prepare() found. */
void restore_signal_mask(void);

/* The path of an agent, or of another file installed beside it. Exits if it is missing. */
void find_installed_file(char path[PATH_MAX], const char *name);

/* Appends to an environment variable that is a list with colons between its entries. */
void append_to_variable(const char *name, const char *entry);

#endif
