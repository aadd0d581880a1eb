/* All that libsync asks of the operating system. Every call preserves errno. */
#ifndef SYNC_PLATFORM_H
#define SYNC_PLATFORM_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#ifdef _WIN32
#include <sys/types.h>

/* Windows has no asynchronous signals. MinGW has this name only under _POSIX. */
typedef _sigset_t sigset_t;
#endif

#define SYNC_NEVER INT64_MAX
#define SYNC_MICROSECOND INT64_C(1000)
#define SYNC_MILLISECOND INT64_C(1000000)
#define SYNC_SECOND INT64_C(1000000000)

/* Nanoseconds on the monotonic clock. */
int64_t sync_platform_now(void);

/* Nanoseconds since 1970 on the clock that can be set. */
int64_t sync_platform_wall_time(void);

/*
 * Sleeps if *word is `expected`, until a wake or the deadline. It may return early. `alone` says
 * that no other thread sleeps on this word.
 */
void sync_platform_sleep(const uint32_t *word, uint32_t expected, int64_t deadline, bool alone);

/*
 * Wakes one sleeper. Returns false if none was asleep, as when it has yet to sleep or is in a
 * signal handler. The word may have been freed and reused: at worst, an unrelated sleeper returns
 * early. The thread that it wakes sees all that the caller did before.
 */
bool sync_platform_wake(const uint32_t *word);

/* Whether a true from sync_platform_wake() proves that this very call woke a sleeper. */
#if defined(_WIN32) || defined(__APPLE__) || defined(__FreeBSD__)
#define SYNC_WAKE_IS_EXACT false
#else
#define SYNC_WAKE_IS_EXACT true
#endif

/* Between these, no handler of an asynchronous signal runs on this thread. They nest. */
void sync_platform_block_signals(sigset_t *saved);
void sync_platform_restore_signals(const sigset_t *saved);

/* For assertions. It is also true if the system will not tell. */
bool sync_platform_signals_are_blocked(void);

/*
 * Returns call(argument). If the thread is cancelled or exits inside, or with glibc leaves by
 * longjmp, it calls abandon(context).
 */
bool sync_platform_call_or_abandon(bool (*call)(void *), void *argument, void (*abandon)(void *),
                                   void *context);

/* A short sleep, for rare waits that poll, and for a thread whose sandbox refuses the futex. */
#define SYNC_NAP_TIME SYNC_MILLISECOND
void sync_platform_nap(void);

/* In a child of fork, before any other sleep or wake. */
void sync_platform_forget_sleepers(void);

/* Must succeed once before sync_platform_membarrier() can. */
bool sync_platform_membarrier_register(void);

/* On success, every other thread has executed a full fence at some point during the call. */
bool sync_platform_membarrier(void);

/*
 * Stands in for that when the system refuses it. It waits for so long that every other thread has
 * made its earlier stores visible, and has seen the caller's.
 */
void sync_platform_outwait_stores(void);

/* How many CPUs the caller may run on. If the system will not tell, it is a large number. */
unsigned sync_platform_cpu_count(void);

/* Whether the caller is known to be confined to one CPU. It may be a system call. */
bool sync_platform_has_one_cpu(void);

/*
 * A number that tells apart two threads that have had the same pthread_t. It changes in a child of
 * fork.
 */
uint32_t sync_platform_thread_stamp(void);

/* Whether the process is known never to have had a second thread. */
bool sync_platform_is_single_threaded(void);

/* Whether the caller may be the thread that this process began with. It is a system call. */
bool sync_platform_may_be_first_thread(void);

int32_t sync_platform_process_id(void);

/* Whether this process may have the same id as its parent, which is in another pid namespace. */
bool sync_platform_id_may_equal_parents(void);

/* Writes "libsync: " and the text as one line on standard error, without stdio's stream. */
__attribute__((format(printf, 1, 2))) void sync_platform_print(const char *format, ...);

/*
 * Prints "libsync: OPERATION(OBJECT[, bit BIT]): PROBLEM" and aborts. A negative `bit` is left out.
 */
_Noreturn void sync_platform_die(const char *operation, const volatile void *object, int bit,
                                 const char *problem);

static inline int64_t sync_earlier(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline bool sync_has_passed(int64_t deadline)
{
    return deadline != SYNC_NEVER && sync_platform_now() >= deadline;
}

static inline int64_t sync_time_left(int64_t deadline, int64_t at_most)
{
    if (deadline == SYNC_NEVER)
        return at_most;

    const int64_t now = sync_platform_now();
    return deadline <= now ? 0 : sync_earlier(deadline - now, at_most);
}

/* About the cost of a sleep and a wake, and so the longest time for which it pays to spin. */
#define SYNC_SPIN_TIME (10 * SYNC_MICROSECOND)

#endif
