/* What the wrappers share. None may change a result, errno, or where cancellation acts. */
#ifndef SYNCSCOPE_AGENT_WRAP_WRAP_H
#define SYNCSCOPE_AGENT_WRAP_WRAP_H

#include "agent/events.h"
#include "agent/glibc.h"
#include "agent/real.h"

/* So that a wrapper's helpers see the wrapper's own frame and return address. */
#define WRAPPER_PART static inline __attribute__((always_inline))
#define SLOW_PATH static __attribute__((noinline))

/* Where the thread took its last few locks; see stack_capture(). */
enum {
    TAKEN_BITS = 4
};

extern AGENT_HIDDEN AGENT_THREAD_LOCAL struct taken {
    const volatile void *lock;
    void *return_address, *frame;
} taken_locks[1 << TAKEN_BITS];

WRAPPER_PART void note_taking(const volatile void *lock)
{
    if (!FOLLOWS_HOLDS)
        taken_locks[sync_impl_hash(lock, TAKEN_BITS)] =
            (struct taken){lock, __builtin_return_address(0), __builtin_dwarf_cfa()};
}

WRAPPER_PART uintptr_t taken_at(const volatile void *lock)
{
    const struct taken *taken = &taken_locks[sync_impl_hash(lock, TAKEN_BITS)];

    return taken->lock == lock && taken->frame < __builtin_dwarf_cfa()
               ? (uintptr_t)taken->return_address
               : 0;
}

#define LOCK_MODE(...) ((struct lock_mode){.kind = __VA_ARGS__})

/* `error` is the result of a lock call. Returns it. */
WRAPPER_PART int report_take(const volatile void *lock, struct lock_mode mode, int error)
{
    if (FOLLOWS_HOLDS && error == 0)
        return event_takes(lock, mode, (uintptr_t)__builtin_return_address(0));
    if (FOLLOWS_HOLDS && error == EOWNERDEAD)
        (void)event_takes(lock, mode, (uintptr_t)__builtin_return_address(0));
    else if (FOLLOWS_HOLDS)
        event_fails(lock, mode);
    return error;
}

/*
 * The same for an unlock call. It also keeps the wrapper on the stack during that call, which is
 * how the checker tells that a signal has interrupted one.
 */
WRAPPER_PART int report_unlock(const volatile void *lock, enum kind kind, int error)
{
    if (FOLLOWS_HOLDS && error)
        event_fails(lock, LOCK_MODE((uint8_t)kind));
    return error;
}

/* Reports the release of anything but a mutex or a condvar, if that matters. */
WRAPPER_PART void report_release(const volatile void *address, enum kind kind)
{
    if (FOLLOWS_HOLDS && (kind == KIND_RWLOCK || kind == KIND_ONCE))
        event_gives_up(address, LOCK_MODE((uint8_t)kind));
    else if (SYNC_IMPL_UNLIKELY(event_watch(address)))
        (void)event_releases(&(struct release){.object = {.address = address, .kind = kind},
                                               .taken_at = taken_at(address)});
}

/* The prototypes say that a deadline is not NULL, but glibc takes that for none. */
static inline const struct timespec *maybe_null(const struct timespec *deadline)
{
    if (__builtin_constant_p(deadline) && !deadline)
        return NULL;
    __asm__("" : "+r"(deadline));
    return deadline;
}

static inline bool is_deadline(const struct timespec *deadline)
{
    return maybe_null(deadline) != NULL;
}

void wait_begins(const struct wait *wait);

/* `error` is 0 or an errno value. Returns it. */
int wait_ends(const struct wait *wait, int error);

/* The same for a result of C11's. */
int c11_wait_ends(const struct wait *wait, int result);

/* Unlike pthread_cleanup_push(), these need no setjmp, and longjmp runs and removes the handler. */
void _pthread_cleanup_push(struct _pthread_cleanup_buffer *buffer, void (*routine)(void *),
                           void *arg);
void _pthread_cleanup_pop(struct _pthread_cleanup_buffer *buffer, int execute);

/*
 * Evaluates a call that is a cancellation point. If the thread never comes back from it, the
 * checker must not think that it still waits. The profiler finds out later, and counts a dropped
 * wait.
 */
#define CANCELLABLE(wait, call)                                  \
    __extension__({                                              \
        struct _pthread_cleanup_buffer cleanup;                  \
                                                                 \
        if (FOLLOWS_HOLDS)                                       \
            _pthread_cleanup_push(&cleanup, wait_abandon, wait); \
        const int call_result = call;                            \
        if (FOLLOWS_HOLDS)                                       \
            _pthread_cleanup_pop(&cleanup, false);               \
        call_result;                                             \
    })

void wait_abandon(void *wait);

/* If not, glibc refuses the call even for an object that is free, and so we must not try first. */
static inline bool is_valid_deadline(clockid_t clock, const struct timespec *deadline)
{
    deadline = maybe_null(deadline);
    return (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC) &&
           (!deadline || (deadline->tv_nsec >= 0 && deadline->tv_nsec < 1000000000));
}

/* For condvar.c: a wait releases its mutex. */
void mutex_report_release(pthread_mutex_t *mutex, uintptr_t taken);

/* Before the agent starts, if FOLLOWS_HOLDS: finds out whether the size of a block can be known. */
void heap_check_allocator(void);

#endif
