/* A copy of the program that forks runs on request, or that is itself one run. */
#ifndef SYNCSCOPE_HOST_WORKER_H
#define SYNCSCOPE_HOST_WORKER_H

#include <sys/types.h>

#include "model/control_block.h"
#include "model/message.h"

struct worker {
    struct control_block *control;
    int control_file, cpu;
    pid_t process;
    /* Of the run under way. */
    uint32_t last_steps;
    int64_t last_progress, last_running;
    bool is_aborted;
    long system_call; /* that it was stopped for */
};

/* The processors that we may run on. */
cpu_set_t allowed_processors(void);

/* Makes its board. */
void worker_open(struct worker *worker, int cpu, struct conditions conditions);

/* Starts it. With `is_quiet` its output is thrown away. `settings` gets the board's. */
void worker_start(struct worker *worker, char **command, uint64_t settings[SETTING_COUNT],
                  bool is_quiet);

/* Ends the command if the program ends before it is ready for a request. */
void worker_await_ready(struct worker *worker, const char *name);

/* The run is in the board when this returns. */
void worker_run(struct worker *worker, struct request request);

/* Call now and then during a run. It kills one that no step will ever end. */
void worker_watch(struct worker *worker);

void worker_set_plan(struct worker *worker, const struct deviation *deviations, uint32_t count);

/* Moves the calling thread to the worker's processor. */
void worker_join_cpu(const struct worker *worker);

void worker_close(struct worker *worker);

static inline bool has_failed(const struct result *result)
{
    return result->ending < FIRST_STOP && (result->ending != ENDS_BY_ITSELF || result->status != 0);
}

#endif
