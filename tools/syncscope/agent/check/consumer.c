/* Starts the checker, and gives it its turns. */
#include "agent/consumer.h"

#include "agent/check/crash.h"
#include "agent/check/emit.h"
#include "agent/check/faults.h"
#include "agent/check/fork.h"
#include "agent/check/watchdog.h"
#include "agent/glibc.h"
#include "agent/real.h"

/* A ring is found by the second turn after it forms, and a standstill by the third. */
const int64_t consumer_period = 150000000;

bool consumer_init(const uint64_t settings[SETTING_COUNT], const char *program, bool forked)
{
    (void)forked;
    findings_init(program);
    watchdog_init((int64_t)settings[SETTING_STALL]);
    return true;
}

void consumer_report(enum occasion occasion)
{
    if (occasion == ON_PERIOD)
        watchdog_check();
    if (occasion == ON_NO_COLLECTOR)
        report_limit(CAUSE_NO_COLLECTOR);
    if (occasion == ON_EXIT || occasion == ON_CRASH) {
        watchdog_check_at_exit(occasion == ON_CRASH);
        findings_finish();
    }
    findings_send_repeats();
}

void events_start(void)
{
    if (threads_start(judge_exit))
        crash_start();
    if (!glibc.mutex || !glibc.rwlock)
        report_limit(CAUSE_LAYOUT);
}

void events_restart(void)
{
    checker_after_fork();
}

/* The explorer has a wrapper of its own. */
WRAPPER int pthread_cancel(pthread_t th)
{
    struct guard guard;

    if (guard_enter(&guard)) {
        thread_note_cancel(th);
        guard_leave(&guard);
    }
    return REAL(pthread_cancel)(th);
}
