#include "unseen.h"

#include <sched.h>
#include <stdatomic.h>

static atomic_flag held;

void unseen_lock(void)
{
    while (atomic_flag_test_and_set_explicit(&held, memory_order_acquire))
        sched_yield();
}

void unseen_unlock(void)
{
    atomic_flag_clear_explicit(&held, memory_order_release);
}

void unseen_call_locked(void (*function)(void))
{
    unseen_lock();
    function();
    unseen_unlock();
}
