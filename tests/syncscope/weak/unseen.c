#include "unseen.h"

#include <sched.h>
#include <stdatomic.h>
#include <string.h>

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

void unseen_copy(void *to, const void *from, size_t size)
{
    unseen_lock();
    memcpy(to, from, size);
    unseen_unlock();
}
