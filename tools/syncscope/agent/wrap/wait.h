/* How a wrapper reports a call that blocks. The address of the struct wait is the wait's token. */
#ifndef SYNCSCOPE_AGENT_WRAP_WAIT_H
#define SYNCSCOPE_AGENT_WRAP_WAIT_H

#include "agent/wrap/wrap.h"

/*
 * The lock of another library that the thread is in a call to take. If that library makes a futex
 * call meanwhile, the wait is for this. Its address is NULL at other times.
 */
extern AGENT_HIDDEN AGENT_THREAD_LOCAL struct wanted_lock {
    const volatile void *address;
    struct lock_mode mode;
} wanted_lock;

void wait_begins(const struct wait *wait);

/* `error` is the result of the call, as 0 or an errno value. Returns it. */
int wait_ends(const struct wait *wait, int error);

/* The same, for a call that returns one of C11's thrd_ constants. */
int c11_wait_ends(const struct wait *wait, int result);

/* A cleanup handler that ends a wait from which the thread will not return. */
void wait_abandon(void *wait);

/*
 * glibc exports these. Unlike pthread_cleanup_push() they need no setjmp, and a longjmp out of the
 * frame runs the handler and removes it.
 */
void _pthread_cleanup_push(struct _pthread_cleanup_buffer *buffer, void (*routine)(void *),
                           void *arg);
void _pthread_cleanup_pop(struct _pthread_cleanup_buffer *buffer, int execute);

/* Evaluates `call`, which is a cancellation point, and ends the wait if the call never returns. */
#define CANCELLABLE(wait, call)                                                   \
    __extension__({                                                               \
        const bool is_wanted = event_subscriptions() & SUBSCRIBE_ABANDONED_WAITS; \
        struct _pthread_cleanup_buffer cleanup;                                   \
                                                                                  \
        if (is_wanted)                                                            \
            _pthread_cleanup_push(&cleanup, wait_abandon, wait);                  \
        const int call_result = call;                                             \
        if (is_wanted)                                                            \
            _pthread_cleanup_pop(&cleanup, false);                                \
        call_result;                                                              \
    })

/*
 * glibc's prototypes declare a deadline as nonnull, but glibc accepts NULL to mean no deadline.
 * This hides the pointer from the optimizer, which would otherwise remove a test for NULL.
 */
static inline const struct timespec *maybe_null(const struct timespec *deadline)
{
    if (__builtin_constant_p(deadline) && !deadline)
        return NULL;
    __asm__("" : "+r"(deadline));
    return deadline;
}

static inline bool has_deadline(const struct timespec *deadline)
{
    return maybe_null(deadline) != NULL;
}

/*
 * glibc rejects a bad clock or deadline even if the object is free. A wrapper must not try the
 * object first in that case, because the call would then succeed.
 */
static inline bool is_valid_deadline(clockid_t clock, const struct timespec *deadline)
{
    deadline = maybe_null(deadline);
    return (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC) &&
           (!deadline || (deadline->tv_nsec >= 0 && deadline->tv_nsec < 1000000000));
}

#endif
