/*
 * The calling thread's identity. The locks use it in place of thread-local variables: in a module
 * that dlopen has loaded, those either use up glibc's small reserve of static TLS, or call malloc.
 */
#ifndef SYNC_IMPL_THREAD_H
#define SYNC_IMPL_THREAD_H

#ifndef _WIN32
#include <pthread.h>
#endif

#include <sync/impl/base.h>
#include <sync/impl/slot.h>

SYNC_IMPL_BEGIN

/*
 * Nonzero once a parker has been added, and always in a secondary copy of libsync. The caller may
 * then be a task (see sync/parker.h), and inline code that needs its identity calls the library.
 */
SYNC_API extern uint8_t sync_impl_has_tasks;

/* Avoids a copy relocation, as for sync_impl_slots in sync/impl/slot.h. */
#if defined(__ELF__) && defined(__PIE__) && !defined(SYNC_IMPL_BUILD_STATIC)
#pragma weak sync_impl_has_tasks
#endif

SYNC_IMPL_INLINE bool sync_impl_may_be_task(void)
{
    return SYNC_IMPL_UNLIKELY(SYNC_IMPL_LOAD(&sync_impl_has_tasks, RELAXED));
}

#ifndef SYNC_IMPL_THREAD_ID /* the model check has its own */
#define SYNC_IMPL_THREAD_ID() sync_impl_thread_pointer()
#endif

/* The caller's index in a table of 2^bits entries. */
#define SYNC_IMPL_THREAD_HASH(bits) sync_impl_hash((const void *)SYNC_IMPL_THREAD_ID(), bits)

/* A nonzero multiple of 4, which no other live thread has. It survives fork, and can be reused. */
SYNC_IMPL_INLINE uintptr_t sync_impl_thread_pointer(void)
{
    uintptr_t pointer;

#if defined(__linux__) && defined(__x86_64__) && __GNUC__ < 11 && \
    !(defined(__clang__) && __clang_major__ >= 14)
    __asm__("mov {%%fs:0, %0|%0, fs:0}" : "=r"(pointer));
#elif defined(__linux__) && (defined(__x86_64__) || defined(__aarch64__))
    pointer = (uintptr_t)__builtin_thread_pointer();
#elif defined(_WIN32) && defined(__x86_64__)
    /* The thread environment block holds its own address. */
    __asm__("mov {%%gs:0x30, %0|%0, gs:0x30}" : "=r"(pointer));
#elif defined(_WIN32)
#error "On Windows, libsync supports only x86-64"
#else
    pointer = (uintptr_t)pthread_self();
#endif
    return pointer;
}

SYNC_IMPL_END

#endif
