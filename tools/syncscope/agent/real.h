/*
 * The *real* functions: for each function that the agent wraps, the next definition in the dynamic
 * linker's search order. That is libc's, unless a sanitizer or another preloaded library has one.
 * libsync-pthread.so is passed over: see bypass.h.
 *
 * An entry of the table is looked up once, and never changes afterwards. The agent calls REAL(name)
 * for its own needs. A wrapper passes the program's call on with NEXT(name): see wrap/next.h.
 */
#ifndef SYNCSCOPE_AGENT_REAL_H
#define SYNCSCOPE_AGENT_REAL_H

#include <dlfcn.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <threads.h>
#include <unistd.h>

#include <sync/impl/base.h>

#include "agent/guard.h"

/* pthread_atfork() is linked statically into its caller, and calls this function of libc. */
int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
                      void *module);

/* clang-format off */
#define REAL_FUNCTIONS(X) \
    X(pthread_mutex_lock) X(pthread_mutex_trylock) X(pthread_mutex_timedlock) \
    X(pthread_mutex_clocklock) X(pthread_mutex_unlock) \
    X(mtx_lock) X(mtx_trylock) X(mtx_timedlock) X(mtx_unlock) \
    X(pthread_rwlock_rdlock) X(pthread_rwlock_tryrdlock) X(pthread_rwlock_timedrdlock) \
    X(pthread_rwlock_clockrdlock) X(pthread_rwlock_wrlock) X(pthread_rwlock_trywrlock) \
    X(pthread_rwlock_timedwrlock) X(pthread_rwlock_clockwrlock) X(pthread_rwlock_unlock) \
    X(pthread_spin_lock) X(pthread_spin_trylock) X(pthread_spin_unlock) \
    X(pthread_cond_wait) X(pthread_cond_timedwait) X(pthread_cond_clockwait) \
    X(pthread_cond_signal) X(pthread_cond_broadcast) X(pthread_cond_destroy) \
    X(pthread_cond_init) X(cnd_init) X(cnd_wait) X(cnd_timedwait) X(cnd_signal) X(cnd_broadcast) \
    X(sem_wait) X(sem_timedwait) X(sem_clockwait) X(sem_post) \
    X(pthread_barrier_wait) X(pthread_once) X(call_once) \
    X(pthread_create) X(pthread_join) X(pthread_timedjoin_np) X(pthread_clockjoin_np) \
    X(thrd_create) X(thrd_join) X(syscall) X(dlclose) \
    X(unshare) X(setns) X(setuid) X(seteuid) X(setreuid) X(setresuid) \
    X(initgroups) X(setgroups) X(setgid) X(setegid) X(setregid) X(setresgid) \
    X(execve) X(execvpe) X(fexecve) X(execveat) X(posix_spawn) X(posix_spawnp) X(_exit) \
    X(pthread_mutex_init) X(pthread_mutex_destroy) X(mtx_init) X(mtx_destroy) \
    X(pthread_rwlock_init) X(pthread_rwlock_destroy) X(pthread_spin_init) X(pthread_spin_destroy) \
    X(sem_init) X(sem_destroy) X(free) X(realloc) X(malloc_usable_size) X(munmap) \
    X(sigaction) X(signal) X(sysv_signal) X(sigset) X(timer_create) X(timer_delete) \
    X(alarm) X(setitimer) X(malloc) X(calloc) X(aligned_alloc) X(memalign) X(posix_memalign) \
    X(valloc) X(pvalloc) X(mremap) X(shutdown) \
    X(__register_atfork) X(daemon) X(pthread_barrier_init) X(pthread_barrier_destroy) \
    X(sched_getaffinity) X(sched_setaffinity) X(pthread_getaffinity_np) X(timespec_get) \
    X(pthread_setaffinity_np) \
    X(clock_gettime) X(clock_nanosleep) X(sched_yield) X(sem_trywait) X(pthread_cancel) \
    X(pthread_tryjoin_np) X(pthread_kill) X(poll) X(ppoll) X(select) X(pselect) X(kill) \
    X(epoll_create1) X(epoll_ctl) X(epoll_pwait) X(pipe2) X(socketpair) X(eventfd) X(close) \
    X(read) X(readv) X(recvfrom) X(recvmsg) X(write) X(writev) X(sendto) X(sendmsg) \
    X(timerfd_create) X(timerfd_gettime) X(timerfd_settime) X(getrandom) X(getentropy) \
    X(sem_getvalue) X(sigtimedwait) X(sigsuspend) X(signalfd) X(pthread_sigqueue) X(sigqueue) \
    X(tgkill) X(pthread_sigmask) X(sigprocmask) X(pthread_testcancel) X(mmap64) X(dup2) X(dup3) \
    X(prctl)

/* These have an older version too, for a pthread_cond_t of another layout. */
#define OLD_FUNCTIONS(X) \
    X(pthread_cond_wait) X(pthread_cond_timedwait) X(pthread_cond_signal) \
    X(pthread_cond_broadcast) X(pthread_cond_init) X(pthread_cond_destroy)

enum real_function {
#define X(name) REAL_##name,
    REAL_FUNCTIONS(X)
#undef X
#define X(name) REAL_old_##name,
    OLD_FUNCTIONS(X)
#undef X
    REAL_COUNT
};
/* clang-format on */

typedef void any_function_t(void);

extern AGENT_HIDDEN any_function_t *_Atomic real_functions[REAL_COUNT];

/* Fills one entry. Another library's constructor may call a wrapper before the agent starts. */
any_function_t *real_look_up(enum real_function which);

/* Fills every entry, so that no wrapper has to call dlsym in a signal handler or after vfork. */
void real_look_up_all(void);

/* Whether both functions are defined in the same module. */
bool real_share_module(enum real_function one, enum real_function other);

/* Whether the function is libc's own, and not that of a sanitizer or another preloaded library. */
bool real_is_libcs(enum real_function which);

static inline bool real_is_looked_up(enum real_function which)
{
    return atomic_load_explicit(&real_functions[which], memory_order_relaxed) != NULL;
}

static inline any_function_t *real_function(enum real_function which)
{
    any_function_t *function = atomic_load_explicit(&real_functions[which], memory_order_relaxed);

    return SYNC_IMPL_LIKELY(function) ? function : real_look_up(which);
}

#define REAL(name) ((__typeof__(name) *)real_function(REAL_##name))

/* Exports a function, so that it interposes on libc's. */
#define WRAPPER __attribute__((visibility("default")))

/* syscall(3) with a fixed list of parameters, so that a call can be passed on as a tail call. */
#define SYSCALL_PARAMETERS long number, long a, long b, long c, long d, long e, long f
#define SYSCALL_ARGUMENTS number, a, b, c, d, e, f
#define CALL_SYSCALL(function) ((long (*)(SYSCALL_PARAMETERS))(function))(SYSCALL_ARGUMENTS)

/* Fails as syscall(3) does. */
static inline long syscall_failure(int error)
{
    errno = error;
    return -1;
}

/* A futex wait or wake, with no timeout, that neither a wrapper nor a simulation sees. */
static inline void real_futex(_Atomic uint32_t *word, int operation, uint32_t value)
{
    (void)REAL(syscall)(SYS_futex, word, operation, value, NULL);
}

#endif
