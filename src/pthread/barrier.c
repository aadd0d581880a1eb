/* pthread_barrier_t on sync_barrier_t. One that is process-shared is glibc's. */
#include <errno.h>
#include <limits.h>

#include "primitives/barrier.h"
#include "pthread/blocking.h"
#include "pthread/export.h"
#include "pthread/glibc.h"

#define OWN_BARRIER UINT64_C(0x6c6962732d626172)

/* glibc's fields end before the mark, which only our initialization sets. */
struct __attribute__((may_alias)) own_barrier {
    sync_barrier_t barrier;
    uint32_t zero; /* glibc keeps its count here */
    uint32_t unused[3];
    uint64_t mark;
};

_Static_assert(sizeof(struct own_barrier) == sizeof(pthread_barrier_t), "the mark is at its end");

/* The mark alone could be stale, if a process without this library has reused the memory. */
static bool is_own_barrier(const pthread_barrier_t *barrier)
{
    const struct own_barrier *self = (const struct own_barrier *)barrier;

    return self->mark == OWN_BARRIER && self->zero == 0;
}

int sync_pthread_barrier_init(pthread_barrier_t *barrier, const pthread_barrierattr_t *attributes,
                              unsigned count)
{
    struct own_barrier *self = (struct own_barrier *)barrier;
    int shared = PTHREAD_PROCESS_PRIVATE;

    /* The upper limit is glibc's. */
    if (count == 0 || count >= UINT_MAX / 2)
        return EINVAL;
    if (attributes)
        (void)pthread_barrierattr_getpshared(attributes, &shared);
    if (shared != PTHREAD_PROCESS_PRIVATE) {
        self->mark = 0;
        return GLIBC(pthread_barrier_init)(barrier, attributes, count);
    }
    *self = (struct own_barrier){SYNC_BARRIER_INIT(count), .mark = OWN_BARRIER};
    return 0;
}

int sync_pthread_barrier_destroy(pthread_barrier_t *barrier)
{
    return is_own_barrier(barrier) ? 0 : GLIBC(pthread_barrier_destroy)(barrier);
}

int sync_pthread_barrier_wait(pthread_barrier_t *barrier)
{
    struct own_barrier *self = (struct own_barrier *)barrier;

    if (!is_own_barrier(barrier))
        return GLIBC(pthread_barrier_wait)(barrier);

    const int cancel_type = sync_defer_cancellation();
    const struct sync_futex_sleeper sleeper = sync_futex_sleeper(SYNC_NO_TIMEOUT, cancel_type);
    const bool is_last = sync_barrier_wait_with(&self->barrier, &sleeper.sleeper);
    sync_restore_cancellation(cancel_type);
    return is_last ? PTHREAD_BARRIER_SERIAL_THREAD : 0;
}

EXPORT_MERGED(sync_pthread_barrier_init, pthread_barrier_init, GLIBC_FIRST);
EXPORT_MERGED(sync_pthread_barrier_destroy, pthread_barrier_destroy, GLIBC_FIRST);
EXPORT_MERGED(sync_pthread_barrier_wait, pthread_barrier_wait, GLIBC_FIRST);
