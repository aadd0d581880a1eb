#include "parkinglot/membarrier.h"

#include <sync/impl/bias.h>

#include "copies/forward.h"
#include "parkinglot/membarrier_rate.h"
#include "platform/cpu.h"
#include "platform/platform.h"

_Alignas(SYNC_CACHE_LINE) uint32_t sync_membarrier_flags;
static _Alignas(SYNC_CACHE_LINE) size_t calls;
static uint32_t steps_under_way;

/* The values of sync_impl_bias_stopped, after 0. */
enum {
    BIAS_STOPPING = 1, /* an owner may not have seen that yet */
    BIAS_STOPPED = 3,  /* every owner has seen it, or has made its entry visible */
};

_Alignas(SYNC_CACHE_LINE) uint32_t sync_impl_bias_stopped;
uint32_t sync_impl_fences_inline;

static bool has_flag(uint32_t flag)
{
    return (SYNC_IMPL_LOAD(&sync_membarrier_flags, RELAXED) & flag) != 0;
}

void sync_membarrier_choose_inline_path(void)
{
    SYNC_IMPL_STORE(&sync_impl_fences_inline, !sync_membarrier_allows_quiet(), RELAXED);
}

static void set_flags(uint32_t flags)
{
    (void)SYNC_IMPL_FETCH_OR(&sync_membarrier_flags, flags, RELAXED);
    sync_membarrier_choose_inline_path();
}

bool sync_membarrier_call_anyway(void)
{
    if (has_flag(SYNC_MEMBARRIER_FAILED))
        return false;
    if (!sync_platform_membarrier()) {
        set_flags(SYNC_MEMBARRIER_FAILED);
        return false;
    }
    (void)SYNC_IMPL_FETCH_ADD(&calls, 1, RELAXED);
    return true;
}

/*
 *   a step                      turning it off
 *   count itself                clear ENABLED
 *   read ENABLED                read the count
 *
 * All four are sequentially consistent, so either the step sees that membarrier is off, or the
 * other thread waits for the step. A step blocks signals, so that no handler can make that wait
 * endless.
 */
bool sync_membarrier_enter(sigset_t *mask)
{
    if (!sync_membarrier_allows_quiet())
        return false;
    sync_platform_block_signals(mask);
    (void)SYNC_IMPL_FETCH_ADD(&steps_under_way, 1, SEQ_CST);
    if (SYNC_IMPL_LOAD(&sync_membarrier_flags, SEQ_CST) & SYNC_MEMBARRIER_ENABLED)
        return true;
    sync_membarrier_leave(mask);
    return false;
}

void sync_membarrier_leave(const sigset_t *mask)
{
    /* Pairs with the read of the count in sync_membarrier_forbid(). */
    (void)SYNC_IMPL_FETCH_ADD(&steps_under_way, UINT32_MAX, RELEASE);
    sync_platform_restore_signals(mask);
}

bool sync_membarrier_call(void)
{
    sigset_t mask;

    if (!sync_membarrier_enter(&mask))
        return false;

    const bool fenced = sync_membarrier_call_anyway();
    sync_membarrier_leave(&mask);
    return fenced;
}

bool sync_membarrier_begin_stopping_biases(void)
{
    /* Pairs with the release below, which passes on the entries that the fence made visible. */
    return SYNC_IMPL_FETCH_OR(&sync_impl_bias_stopped, BIAS_STOPPING, ACQUIRE) != BIAS_STOPPED;
}

void sync_membarrier_finish_stopping_biases(void)
{
    /* Pairs with the acquire above. */
    SYNC_IMPL_STORE(&sync_impl_bias_stopped, BIAS_STOPPED, RELEASE);
}

void sync_membarrier_fence_bias_owners(void)
{
    if (sync_membarrier_call() || !sync_membarrier_begin_stopping_biases())
        return;
    sync_platform_outwait_stores();
    sync_membarrier_finish_stopping_biases();
}

void sync_membarrier_forget_callers(void)
{
    SYNC_IMPL_STORE(&steps_under_way, 0, RELAXED);
}

void sync_membarrier_allow(void)
{
    sync_membarrier_rate_set_cpus(sync_platform_cpu_count());
    if (has_flag(SYNC_MEMBARRIER_REGISTERED) || sync_platform_membarrier_register())
        set_flags(SYNC_MEMBARRIER_REGISTERED | SYNC_MEMBARRIER_ENABLED);
}

bool sync_membarrier_forbid(void)
{
    (void)SYNC_IMPL_FETCH_AND(&sync_membarrier_flags, ~SYNC_MEMBARRIER_ENABLED, SEQ_CST);
    while (SYNC_IMPL_LOAD(&steps_under_way, SEQ_CST) != 0)
        sync_platform_nap();
    sync_membarrier_choose_inline_path();
    return has_flag(SYNC_MEMBARRIER_REGISTERED);
}

bool sync_membarrier_is_enabled(void)
{
    SYNC_FORWARD(sync_membarrier_is_enabled());
    return sync_membarrier_allows_quiet();
}

size_t sync_membarrier_count(void)
{
    SYNC_FORWARD(sync_membarrier_count());
    return SYNC_IMPL_LOAD(&calls, RELAXED);
}
