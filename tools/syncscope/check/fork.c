#include "check/fork.h"

#include "check/order.h"
#include "check/threads.h"
#include "check/timers.h"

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
