/*
 * Looks for hangs in the running program. Call these inside the guard.
 *
 * Each check has four steps: capture a snapshot of the threads (capture.h), analyse it (analysis/),
 * confirm the result against /proc (confirm.h), and send the finding (hang_findings.h).
 */
#ifndef SYNCSCOPE_AGENT_CHECK_WATCHDOG_H
#define SYNCSCOPE_AGENT_CHECK_WATCHDOG_H

#include <stdbool.h>
#include <stdint.h>

/*
 * A wait for a lock gets a note after `stall_time` nanoseconds. Call it again in a child of fork.
 */
void watchdog_init(int64_t stall_time);

/* The periodic check, on the collector's thread. */
void watchdog_check(void);

/*
 * The process is about to exit. Reports a cycle that would otherwise vanish with it.
 * `is_in_crash_handler` means that the caller is in the agent's own signal handler.
 */
void watchdog_check_at_exit(bool is_in_crash_handler);

/*
 * For the program's only thread, which has begun a wait for a lock with no deadline, and has no
 * collector to watch it. Returns whether the wait can never end, and has then reported that.
 */
bool watchdog_check_lone_thread(void);

/* For the explorer, whose scheduler knows that no thread can run, so nothing needs confirming. */
void watchdog_report_certain_hang(void);

#endif
