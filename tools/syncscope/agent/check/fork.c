#include "agent/check/fork.h"

#include "agent/check/order.h"
#include "agent/check/threads.h"
#include "agent/check/timers.h"

void events_pause(void)
{
    order_pause();
}

void events_resume(void)
{
    order_resume();
}

void checker_after_fork(void)
{
    objects_after_fork();
    order_resume();
    threads_after_fork();
    timers_after_fork();
}
