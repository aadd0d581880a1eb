/* What depends on the processor. */
#ifndef SYNC_PLATFORM_CPU_H
#define SYNC_PLATFORM_CPU_H

#include <sync/impl/tsan.h>

/* The unit of sharing on x86 and on Arm servers. */
#define SYNC_CACHE_LINE 64

/* Keeps a slow path from being inlined, which would give the fast path a stack frame. */
#define SYNC_OUT_OF_LINE __attribute__((noinline))

/*
 * Call it in each iteration of a spin loop. It takes from 1 to 60 ns, depending on the processor,
 * so a spin must be bounded by the clock and not by a count.
 */
static inline void sync_cpu_relax(void)
{
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ __volatile__("isb" ::: "memory");
#else
    __asm__ __volatile__("" ::: "memory");
#endif
}

/* Iterations of a spin loop between readings of the clock. A reading costs about one iteration. */
#ifndef SYNC_SPIN_BATCH
#define SYNC_SPIN_BATCH 16
#endif

/* A sequentially consistent fence. Like the atomics layer, the model check replaces it. */
#ifndef SYNC_FULL_FENCE
#if defined(__x86_64__) && !defined(SYNC_IMPL_TSAN) && !defined(_WIN32) /* which has no red zone \
                                                                         */
/*
 * clang emits mfence for the builtin, which makes a fenced lock and unlock four times slower. But
 * instrumentation does not see assembly, and `syncscope explore` must see the fence.
 */
#define SYNC_FULL_FENCE() __asm__ __volatile__("lock orl $0, -8(%%rsp)" ::: "memory", "cc")
#else
#define SYNC_FULL_FENCE() __atomic_thread_fence(__ATOMIC_SEQ_CST)
#endif
#endif

#endif
