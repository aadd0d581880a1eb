#include "pthread/thread_id.h"

#include <pthread.h>

#include "platform/platform.h"

/* Above every id that the kernel gives out. */
#define INHERITED 0x40000000

_Thread_local pid_t sync_pthread_own_id;

/* Atomic: the id that the thread which forked this process has brought from its parent, or 0. */
static pid_t inherited_id;

/* The id of a thread's CPU clock is its own id, inverted and shifted. */
pid_t sync_pthread_find_id(void)
{
    const pid_t id = (pid_t)(~sync_platform_thread_stamp() >> 3);

    /* The kernel can give the inherited id out again, once the thread that had it has ended. */
    sync_pthread_own_id =
        id == __atomic_load_n(&inherited_id, __ATOMIC_RELAXED) ? id | INHERITED : id;
    return sync_pthread_own_id;
}

static void note_inherited_id(void)
{
    __atomic_store_n(&inherited_id, sync_pthread_own_id, __ATOMIC_RELAXED);
}

__attribute__((constructor)) static void watch_forks_for_ids(void)
{
    if (pthread_atfork(NULL, NULL, note_inherited_id) != 0)
        sync_platform_die("pthread_atfork", NULL, -1, "out of memory");
}
