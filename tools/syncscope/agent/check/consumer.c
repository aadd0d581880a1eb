/*
 * The consumer of `syncscope check`: it connects the agent's start, timer and exit to the checker.
 */
#include "agent/consumer.h"

#include "agent/check/alarms.h"
#include "agent/check/checker.h"
#include "agent/check/emit.h"
#include "agent/check/repeats.h"
#include "agent/check/watchdog.h"
#include "agent/foreign_symbols.h"
#include "agent/glibc.h"
#include "agent/real.h"

/* A deadlock is found by the second check after it forms, and a blocked process by the third. */
const int64_t consumer_period = 150000000;

bool consumer_init(const uint64_t settings[SETTING_COUNT], const char *program, bool forked)
{
    (void)forked;
    findings_init(program);
    watchdog_init((int64_t)settings[SETTING_STALL]);
    return true;
}

void consumer_report(enum report_reason reason)
{
    if (reason == REPORT_PERIODIC)
        watchdog_check();
    if (reason == REPORT_NO_COLLECTOR)
        report_limit(CAUSE_NO_COLLECTOR);
    if (reason == REPORT_EXIT || reason == REPORT_CRASH) {
        watchdog_check_at_exit(reason == REPORT_CRASH);
        findings_finish();
    }
    repeats_send();
}

void events_start(void)
{
    checker_start();
    alarms_refresh();
    foreign_symbols_start();
    if (!glibc.mutex || !glibc.rwlock)
        report_limit(CAUSE_LAYOUT);
}

void events_restart(void)
{
    checker_after_fork();
}

/* This wrapper is here, and not in wrap/, because the explorer has one of its own. */
WRAPPER int pthread_cancel(pthread_t th)
{
    struct guard guard;

    if (guard_enter(&guard)) {
        thread_note_cancel(th);
        guard_leave(&guard);
    }
    return REAL(pthread_cancel)(th);
}
