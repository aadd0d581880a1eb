/* The calling thread's kernel id, by which glibc knows the owner of a mutex or a write lock. */
#ifndef SYNC_PTHREAD_THREAD_ID_H
#define SYNC_PTHREAD_THREAD_ID_H

#include <sys/types.h>

#include <sync/impl/base.h>

/* A copy of the id, or 0 if the thread has yet to find it. */
extern __attribute__((visibility("hidden"),
                      tls_model("initial-exec"))) _Thread_local pid_t sync_pthread_own_id;

pid_t sync_pthread_find_id(void);

static inline pid_t sync_pthread_id(void)
{
    return SYNC_IMPL_LIKELY(sync_pthread_own_id) ? sync_pthread_own_id : sync_pthread_find_id();
}

#endif
