#include "pthread/thread_id.h"

#include <pthread.h>

#include "platform/platform.h"

_Thread_local pid_t sync_pthread_own_id;

/* A thread keeps no copy while it forks, since other child handlers can run before ours. */
static _Thread_local bool is_forking;

/* The id of a thread's CPU clock is its own id, inverted and shifted. */
pid_t sync_pthread_find_id(void)
{
    const pid_t id = (pid_t)(~sync_platform_thread_stamp() >> 3);

    if (!is_forking)
        sync_pthread_own_id = id;
    return id;
}

static void forget_id(void)
{
    is_forking = true;
    sync_pthread_own_id = 0;
}

static void allow_id(void)
{
    is_forking = false;
}

__attribute__((constructor)) static void watch_forks_for_ids(void)
{
    if (pthread_atfork(forget_id, allow_id, allow_id) != 0)
        sync_platform_die("pthread_atfork", NULL, -1, "out of memory");
}
