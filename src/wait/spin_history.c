#include "wait/spin_history.h"

#include <sync/impl/slot.h>
#include <sync/impl/thread.h>

#include "platform/cpu.h"
#include "platform/platform.h"
#include "wait/history.h"

enum {
    HISTORY_THREAD_BITS = 8,
    HISTORY_OBJECT_BITS = 4,
};

/* A virtual processor that has gone idle takes 30 to 50 us to run a woken thread. */
#define PROBE_TIME (60 * SYNC_MICROSECOND)

/* Threads or objects with the same hash share a history. */
static _Alignas(SYNC_CACHE_LINE) struct sync_history
    spin_histories[1 << HISTORY_THREAD_BITS][1 << HISTORY_OBJECT_BITS];

static struct sync_history *history_of(const volatile void *object)
{
    return &spin_histories[SYNC_IMPL_THREAD_HASH(HISTORY_THREAD_BITS)]
                          [sync_impl_hash(object, HISTORY_OBJECT_BITS)];
}

int64_t sync_spin_allowance(const volatile void *object)
{
    const enum sync_history_advice advice = sync_history_advise(history_of(object));

    if (advice == SYNC_HISTORY_SKIP)
        return 0;
    return advice == SYNC_HISTORY_PROBE ? PROBE_TIME : SYNC_SPIN_TIME;
}

void sync_spin_record(const volatile void *object, bool awaited_thread_ran)
{
    sync_history_record(history_of(object), awaited_thread_ran);
}

void sync_spin_forget(void)
{
    for (size_t thread = 0; thread < 1 << HISTORY_THREAD_BITS; thread++) {
        for (size_t object = 0; object < 1 << HISTORY_OBJECT_BITS; object++) {
            struct sync_history *history = &spin_histories[thread][object];

            if (SYNC_IMPL_LOAD(&history->score, RELAXED) == 0)
                continue;
            SYNC_IMPL_STORE(&history->score, 0, RELAXED);
            SYNC_IMPL_STORE(&history->until_probe, 0, RELAXED);
        }
    }
}
