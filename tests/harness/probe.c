/* The linker's --wrap sends the library's calls to its platform layer through here. */
#include "parkinglot/membarrier_rate.h"
#include "parkinglot/table.h"
#include "platform/platform.h"
#include "tests/harness/harness.h"
#include "wait/spin_history.h"

static atomic_bool clock_is_fake;
static _Atomic int64_t fake_time;
static atomic_uint wakes;
static atomic_bool affinity_is_real;
static atomic_uint fake_cpu_count;

_Thread_local bool biases_are_free;

void use_fake_clock(void)
{
    /* Later than anything that the library remembers, from either clock. */
    fake_time = (fake_time > now_ns() ? fake_time : now_ns()) + SECOND;
    clock_is_fake = true;
}

void use_real_clock(void)
{
    clock_is_fake = false;
}

void advance_clock(int64_t duration)
{
    fake_time += duration;
}

void use_real_affinity(void)
{
    affinity_is_real = true;
}

void use_cpu_count(unsigned count)
{
    fake_cpu_count = count;
    CHECK(sync_membarrier_enable());
}

unsigned wake_count(void)
{
    return wakes;
}

int reset_probes(void **state)
{
    (void)state;
    use_real_clock();
    affinity_is_real = false;
    if (fake_cpu_count)
        use_cpu_count(0);
    sync_spin_forget();
    return parked_count() == 0 ? 0 : -1;
}

/* A sleep on a bucket's lock is not the kind that tests wait for or count. */
static bool is_bucket(const uint32_t *word)
{
    return (uintptr_t)word - (uintptr_t)sync_buckets < sizeof sync_buckets;
}

static void reach(enum stop point)
{
    if (!this_task || this_task->stop_at != point)
        return;
    this_task->stop_at = NOWHERE;
    stop_here();
}

__typeof__(sync_platform_now) __real_sync_platform_now, __wrap_sync_platform_now;
__typeof__(sync_platform_sleep) __real_sync_platform_sleep, __wrap_sync_platform_sleep;
__typeof__(sync_platform_wake) __real_sync_platform_wake, __wrap_sync_platform_wake;
__typeof__(sync_platform_nap) __real_sync_platform_nap, __wrap_sync_platform_nap;
__typeof__(sync_platform_membarrier) __real_sync_platform_membarrier,
    __wrap_sync_platform_membarrier;
__typeof__(sync_platform_has_one_cpu) __real_sync_platform_has_one_cpu,
    __wrap_sync_platform_has_one_cpu;
__typeof__(sync_platform_cpu_count) __real_sync_platform_cpu_count, __wrap_sync_platform_cpu_count;
__typeof__(sync_membarrier_rate_admit_bias) __real_sync_membarrier_rate_admit_bias,
    __wrap_sync_membarrier_rate_admit_bias;

int64_t __wrap_sync_platform_now(void)
{
    if (this_task)
        this_task->clock_reads++;
    if (this_task && this_task->on_clock_read)
        this_task->on_clock_read();
    if (!atomic_load_explicit(&clock_is_fake, memory_order_relaxed))
        return __real_sync_platform_now();
    return atomic_fetch_add_explicit(&fake_time, MICROSECOND, memory_order_relaxed);
}

/* Under the fake clock no sleep times out by itself: advance the clock, then interrupt it. */
void __wrap_sync_platform_sleep(const uint32_t *word, uint32_t expected, int64_t deadline,
                                bool alone)
{
    const bool parked = this_task && !is_bucket(word);

    if (parked) {
        this_task->sleep_deadline = deadline;
        this_task->sleep_word = word;
        this_task->in_sleep = true;
    }
    __real_sync_platform_sleep(word, expected, clock_is_fake ? SYNC_NEVER : deadline, alone);
    if (parked) {
        this_task->in_sleep = false;
        this_task->sleeps++;
        reach(AFTER_SLEEP);
    }
}

bool __wrap_sync_platform_wake(const uint32_t *word)
{
    if (!is_bucket(word)) {
        reach(BEFORE_WAKE);
        wakes++;
    }
    return __real_sync_platform_wake(word);
}

void wake_spuriously(const uint32_t *word)
{
    (void)__real_sync_platform_wake(word);
}

void __wrap_sync_platform_nap(void)
{
    if (this_task)
        this_task->naps++;
    __real_sync_platform_nap();
}

bool __wrap_sync_platform_membarrier(void)
{
    reach(BEFORE_MEMBARRIER);
    return __real_sync_platform_membarrier();
}

bool __wrap_sync_platform_has_one_cpu(void)
{
    return affinity_is_real && __real_sync_platform_has_one_cpu();
}

unsigned __wrap_sync_platform_cpu_count(void)
{
    return fake_cpu_count ? fake_cpu_count : __real_sync_platform_cpu_count();
}

bool __wrap_sync_membarrier_rate_admit_bias(void)
{
    return biases_are_free || __real_sync_membarrier_rate_admit_bias();
}
