#include "pthread/batching.h"

#include <errno.h>
#include <sched.h>

#include "platform/platform.h"

/*
 * A yield has paid if this many signals came during it, at least one in each BATCH_SPACING. Two
 * switches cost about half of that. Sparser signals would gain little, and wait long for it.
 */
#define LEAST_BATCH 2
#define BATCH_SPACING (10 * SYNC_MICROSECOND)

#define WAKING_CPUS 256

struct sync_batch sync_batches[1 << SYNC_BATCH_BITS];

/* Atomic: the word for which a thread on that CPU is inside the system call that wakes. */
static struct {
    _Alignas(SYNC_CACHE_LINE) uintptr_t word;
} wakes_under_way[WAKING_CPUS];

static uintptr_t *wake_on_this_cpu(void)
{
    const int saved_errno = errno;
    const int cpu = sched_getcpu();

    errno = saved_errno;
    return &wakes_under_way[(unsigned)cpu % WAKING_CPUS].word;
}

bool sync_batch_wake(const uint32_t *word)
{
    uintptr_t *wake = wake_on_this_cpu();

    SYNC_IMPL_STORE(wake, (uintptr_t)word, RELAXED);
    const bool was_parked = sync_platform_wake(word);
    SYNC_IMPL_STORE(wake, 0, RELAXED);
    return was_parked;
}

/* Under SCHED_DEADLINE a yield gives up the rest of the period. No real-time thread expects one. */
static bool is_time_shared(void)
{
    const int saved_errno = errno;
    const int policy = sched_getscheduler(0) & ~SCHED_RESET_ON_FORK;

    errno = saved_errno;
    return policy == SCHED_OTHER || policy == SCHED_BATCH || policy == SCHED_IDLE;
}

static bool yield_gathers_batch(struct sync_batch *batch)
{
    const uint32_t signals_before = SYNC_IMPL_LOAD(&batch->signals, RELAXED);
    const int64_t start = sync_platform_now();

    (void)SYNC_IMPL_FETCH_ADD(&batch->yielding, 1, RELAXED);
    (void)sched_yield();
    (void)SYNC_IMPL_FETCH_ADD(&batch->yielding, UINT32_MAX, RELAXED);

    const uint32_t signals = SYNC_IMPL_LOAD(&batch->signals, RELAXED) - signals_before;
    return signals >= LEAST_BATCH && sync_platform_now() - start <= signals * BATCH_SPACING;
}

void sync_batch_after_sleep(const void *condvar, const uint32_t *word)
{
    struct sync_batch *batch = &sync_batches[sync_impl_hash(condvar, SYNC_BATCH_BITS)];

    if (SYNC_IMPL_LOAD(wake_on_this_cpu(), RELAXED) == (uintptr_t)word &&
        sync_history_advise(&batch->history) != SYNC_HISTORY_SKIP)
        sync_history_record(&batch->history, is_time_shared() && yield_gathers_batch(batch));
}
