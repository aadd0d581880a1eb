/* Finds the hangs. Call these inside the guard. */
#ifndef SYNCSCOPE_AGENT_CHECK_WATCH_H
#define SYNCSCOPE_AGENT_CHECK_WATCH_H

#include <stdbool.h>
#include <stdint.h>

/* Again in a child of fork. */
void watch_init(int64_t stall_time);

/* On the collector's thread, a few times a second. */
void watch_all(void);

/* The process is about to end. Reports a cycle that it would take with it. */
void watch_report_exit(bool is_in_own_handler);

/* For the explorer, which knows that no thread can run, and has no collector. */
void watch_certain_hang(void);

/* On the program's only thread, which has begun a wait. Returns whether that can never end. */
bool watch_alone(void);

#endif
