/*
 * Runs a program and its descendants under an agent, for `check` and `profile`:
 *
 *   1. Fork into the foreground process and the supervisor (foreground.h), and start the program.
 *   2. Run the event loop until the program ends. Give the result, and let the shell go on.
 *   3. If descendants are still running, such as a daemon, run the loop in the background until the
 *      last has ended, and update the result.
 */
#ifndef SYNCSCOPE_HOST_SUPERVISOR_H
#define SYNCSCOPE_HOST_SUPERVISOR_H

#include "host/coverage.h"
#include "host/event_loop.h"

/* What a command does at each stage. All of these run in the supervisor process. */
struct supervisor_ops {
    const char *agent_name;
    void (*on_start)(void *context); /* the program has just been started */
    message_handler_t *on_message;
    wake_handler_t *on_wake;
    /* From supervisor_retire_ended(), after the process's last message. It may be NULL. */
    void (*on_process_end)(void *context, pid_t process);
    /* Gives the result. Returns the wait(2) status with which the foreground process is to end. */
    int (*on_program_end)(void *context);
    /* Called only if some descendant outlived the program, once the last has ended. */
    void (*on_all_end)(void *context);
};

struct supervisor {
    struct event_loop loop;
    struct coverage coverage;
    const char *program_name;
    const struct supervisor_ops *ops;
    void *context;
};

/*
 * Call spawn_prepare() first. It returns only in the supervisor process, after the last descendant
 * has ended. `supervisor` must last as long as the process.
 */
void supervise(struct supervisor *supervisor, char **command, uint64_t settings[SETTING_COUNT],
               const struct supervisor_ops *ops, void *context);

/*
 * Handles all that has arrived, and then brings `coverage` up to date with the processes that have
 * ended. It costs a system call for each process, so the command chooses how often to call it. It
 * is always called before on_program_end() and on_all_end().
 */
void supervisor_retire_ended(struct supervisor *supervisor);

/* For on_program_end(): exits if no agent was loaded. `done` is a word such as "checked". */
void supervisor_require_agent(const struct supervisor *supervisor, const char *done);

#endif
