/* Starts the checker's parts, and takes them through a fork. */
#include "agent/check/checker.h"

#include "agent/check/crash.h"
#include "agent/check/edges.h"
#include "agent/check/objects.h"
#include "agent/check/serial.h"
#include "agent/check/thread_lifecycle.h"
#include "agent/check/timers.h"
#include "agent/timed_lock.h"

void checker_start(void)
{
    serial_salt = (uint64_t)monotonic_now();
    if (threads_start())
        crash_start();
}

void events_pause(void)
{
    edges_before_fork();
}

void events_resume(void)
{
    edges_after_fork();
}

void checker_after_fork(void)
{
    objects_after_fork();
    edges_after_fork();
    threads_after_fork();
    timers_after_fork();
}
