/*
 * sem_t stays glibc's, and so keeps its signals, cancellation, names and sharing. What a semaphore
 * gains from libsync is the spin before the sleep, so only that is added.
 */
#include <errno.h>

#include "pthread/blocking.h"
#include "pthread/export.h"
#include "pthread/glibc.h"
#include "wait/loop.h"

static bool takes_glibc_permit(struct sync_block *block)
{
    return sem_trywait((sem_t *)block->key.address) == 0;
}

static bool spin_for_permit(sem_t *semaphore, struct sync_timeout timeout)
{
    if (!sync_clock_is_supported(timeout.clock) || !sync_timeout_is_valid(timeout))
        return false;

    const int saved_errno = errno;
    struct sync_block block =
        sync_block_on(NULL, sync_park_key(semaphore, SYNC_PARK_KIND_SEMAPHORE), SYNC_NEVER);

    pthread_testcancel();
    if (takes_glibc_permit(&block))
        return true;
    block.deadline = sync_timeout_deadline(timeout);
    const bool is_taken = sync_block_spin(&block, takes_glibc_permit);
    errno = saved_errno;
    return is_taken;
}

int sync_pthread_sem_wait(sem_t *semaphore)
{
    return spin_for_permit(semaphore, SYNC_NO_TIMEOUT) ? 0 : GLIBC(sem_wait)(semaphore);
}

int sync_pthread_sem_timedwait(sem_t *semaphore, const struct timespec *time)
{
    return spin_for_permit(semaphore, (struct sync_timeout){CLOCK_REALTIME, time})
               ? 0
               : GLIBC(sem_timedwait)(semaphore, time);
}

int sync_pthread_sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *time)
{
    return spin_for_permit(semaphore, (struct sync_timeout){clock, time})
               ? 0
               : GLIBC(sem_clockwait)(semaphore, clock, time);
}

EXPORT_MERGED(sync_pthread_sem_wait, sem_wait, GLIBC_FIRST);
EXPORT_MERGED(sync_pthread_sem_timedwait, sem_timedwait, GLIBC_FIRST);
EXPORT_MERGED(sync_pthread_sem_clockwait, sem_clockwait, GLIBC_CLOCK_CALLS);
