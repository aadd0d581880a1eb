/*
 * Runs a program with the agent in it.
 *
 *     syncscope           passes signals on, and ends as the program ended
 *       signal-witness    sees which signals the whole process group gets
 *       listener          takes the agents' messages; adopts orphans, and ends after the last
 *         PROGRAM
 *
 * So the shell gets its prompt back when the program ends, and a daemon that it has left behind is
 * still recorded.
 */
#ifndef SYNCSCOPE_HOST_LAUNCH_H
#define SYNCSCOPE_HOST_LAUNCH_H

#include <stdbool.h>
#include <sys/types.h>

#include "model/message.h"

struct launch {
    pid_t program;
    int child_events; /* readable when launch_reap() has something to do */
    int to_front;
    bool ended; /* the program has, with this status of wait(2) */
    int status;
    bool any_left;   /* it, or any of its descendants */
    bool was_killed; /* by launch_kill_all() */
};

/*
 * Call before opening any file or changing any signal. It ends the process if the program cannot be
 * attached to.
 */
void launch_prepare(const char *name);

/* For a debugger to pass on to the program as LD_PRELOAD. */
#define PRELOAD_VARIABLE "SYNCSCOPE_PRELOAD"

struct child {
    char **command;
    const char *agent_name;
    const uint64_t *settings;
    bool is_debugger;
    void (*prepare)(const void *context); /* it runs in the child; or NULL */
    const void *context;
};

/* Adds to a list that has colons between its entries. */
void extend_variable(const char *name, const char *addition);

/* Only starts it, as a child of the caller. One that cannot run ends the process. */
pid_t launch_child(const struct child *child);

/* Returns only in the listener. A program that cannot run ends both processes. */
void launch_program(struct launch *launch, const char *agent_name, char **command,
                    const uint64_t settings[SETTING_COUNT]);

void launch_reap(struct launch *launch);

static inline bool launch_program_runs(const struct launch *launch)
{
    return !launch->ended;
}

static inline bool launch_any_runs(const struct launch *launch)
{
    return launch->any_left;
}

/* Kills the program and all its descendants, and reaps them. */
void launch_kill_all(struct launch *launch);

/*
 * Lets the first process end, with a status of wait(2). The listener gives up standard error if
 * that is a pipe or a socket, whose reader would wait for it.
 */
void launch_finish(struct launch *launch, int status);

#endif
