/*
 * Starts the checker, and keeps its records consistent across a fork. Both `check` and `explore`
 * use it. Call these inside the guard. checker.c also defines events_pause() and events_resume().
 */
#ifndef SYNCSCOPE_AGENT_CHECK_CHECKER_H
#define SYNCSCOPE_AGENT_CHECK_CHECKER_H

/* Begins to follow threads and locks, and to report crashes. */
void checker_start(void);

/* In a child of fork. */
void checker_after_fork(void);

#endif
