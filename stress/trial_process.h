/*
 * The process in which a trial runs. There is one at a time. trial_posix.c and trial_windows.c
 * implement this.
 */
#ifndef STRESS_TRIAL_PROCESS_H
#define STRESS_TRIAL_PROCESS_H

#include <stdbool.h>
#include <stddef.h>

/* Points trial_status at zeroed memory, which the trial will share. */
void prepare_trial(void);

/* The new process calls be_trial(). */
void start_trial(const char *program);

/* In that process: sets its trial_status. */
void join_runner(void);

bool trial_has_ended(void);
void kill_trial(void);

/* The rest are for a trial that has ended. The caller frees what it wrote to standard error. */
char *read_trial_output(void);

/* Returns false, and writes nothing, if it exited with status 0. */
bool describe_crash(char *message, size_t size);

void discard_trial(void);

#endif
