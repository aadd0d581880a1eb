/*
 * One process of the program under the explorer's agent, with the control block through which the
 * command directs it. In a search it is a fork server: it stops before the program's constructors,
 * and forks a run for each request. In a replay the process is itself the one run.
 */
#ifndef SYNCSCOPE_HOST_WORKER_H
#define SYNCSCOPE_HOST_WORKER_H

#include <sys/types.h>

#include "host/watchdog.h"
#include "model/control_block.h"
#include "model/message.h"

struct worker {
    const bool *passes; /* by exit status: whether it counts as 0. NULL if none does */
    struct control_block *control;
    int control_file;
    int cpu;      /* on which all its runs execute */
    pid_t server; /* the fork server, or 0 */
    struct watchdog watchdog;
};

/* The processors on which the command may run, and the one that it is on now. */
cpu_set_t allowed_processors(void);
int current_processor(void);

/* Creates the control block. */
void worker_open(struct worker *worker, int cpu, struct conditions conditions);

/* Kills a fork server, along with any processes that its runs have left, and frees the block. */
void worker_close(struct worker *worker);

/* Sets the deviations that a run follows: to its end, or for its `planned_steps` if it has a seed.
 */
void worker_set_plan(struct worker *worker, const struct deviation *deviations, uint32_t count);

/*
 * Starts the program as the one run that the control block already requests, with its output shown.
 * The caller has filled in the mailbox's settings, and must reap the process whose id is returned.
 */
pid_t worker_start_replay(struct worker *worker, char **command, uint64_t settings[SETTING_COUNT]);

/* Starts the program as a fork server with its output discarded, and waits until it is ready. */
void worker_start_server(struct worker *worker, char **command);

/* Has the fork server make one run. On return, its result is in the control block. */
void worker_run(struct worker *worker, struct request request);

/* Pins the calling thread to the worker's processor. */
void worker_pin_thread(const struct worker *worker);

#endif
