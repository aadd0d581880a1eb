/* Wrappers for pthread and C11 condvars. */
#include "agent/wrap/mutex.h"
#include "agent/wrap/wait.h"

struct condvar_wait {
    struct wait wait;
    struct _pthread_cleanup_buffer cleanup;
};

/*
 * Runs if the thread is cancelled in its wait. Every consumer needs this: a thread that signals the
 * condvar reads the mutex of each open wait, and the program's cleanup handlers may free it.
 */
static void abandon(void *argument)
{
    struct wait *wait = argument;

    wait_abandon(wait);
    event_condvar_relocks(wait->mutex);
}

WRAPPER_INLINE void begin(struct condvar_wait *open, const void *condvar, pthread_mutex_t *mutex,
                          clockid_t clock, const struct timespec *deadline)
{
    open->wait = (struct wait){
        .object = {.address = condvar, .kind = KIND_CONDVAR, .shared = mutex_is_shared(mutex)},
        .mutex = mutex,
        .deadline = deadline,
        .clock = clock,
        .timed = has_deadline(deadline)};
    event_unlock_begins(mutex, LOCK_MODE(KIND_MUTEX));
    wait_begins(&open->wait);
    if (event_release_filter(mutex, KIND_MUTEX) != RELEASES_NONE)
        mutex_report_release(mutex, event_lock_site(mutex));
    _pthread_cleanup_push(&open->cleanup, abandon, &open->wait);
}

WRAPPER_INLINE int end(struct condvar_wait *open, int error)
{
    _pthread_cleanup_pop(&open->cleanup, false);
    (void)wait_ends(&open->wait, error);
    event_condvar_relocks(open->wait.mutex);
    return error;
}

WRAPPER_INLINE int end_c11(struct condvar_wait *open, int result)
{
    _pthread_cleanup_pop(&open->cleanup, false);
    (void)c11_wait_ends(&open->wait, result);
    event_condvar_relocks(open->wait.mutex);
    return result;
}

WRAPPER_INLINE void report_signal(const void *condvar, bool all)
{
    if (event_release_filter(condvar, KIND_CONDVAR) != RELEASES_NONE)
        (void)event_releases(&(struct release){.object = {.address = condvar, .kind = KIND_CONDVAR},
                                               .wakes_all = all,
                                               .holds = mutex_may_be_ours});
}

/* Defines the four calls that have two symbol versions. `next` is NEXT or NEXT_OLD. */
#define WRAP_VERSION(prefix, next, clock_of)                                    \
    WRAPPER int prefix##wait(pthread_cond_t *cond, pthread_mutex_t *mutex)      \
    {                                                                           \
        struct condvar_wait wait;                                               \
                                                                                \
        begin(&wait, cond, mutex, CLOCK_REALTIME, NULL);                        \
        return end(&wait, next(pthread_cond_wait)(cond, mutex));                \
    }                                                                           \
                                                                                \
    WRAPPER int prefix##timedwait(pthread_cond_t *cond, pthread_mutex_t *mutex, \
                                  const struct timespec *abstime)               \
    {                                                                           \
        struct condvar_wait wait;                                               \
                                                                                \
        begin(&wait, cond, mutex, clock_of(cond), abstime);                     \
        return end(&wait, next(pthread_cond_timedwait)(cond, mutex, abstime));  \
    }                                                                           \
                                                                                \
    WRAPPER int prefix##signal(pthread_cond_t *cond)                            \
    {                                                                           \
        report_signal(cond, false);                                             \
        return next(pthread_cond_signal)(cond);                                 \
    }                                                                           \
                                                                                \
    WRAPPER int prefix##broadcast(pthread_cond_t *cond)                         \
    {                                                                           \
        report_signal(cond, true);                                              \
        return next(pthread_cond_broadcast)(cond);                              \
    }

#ifdef OLDEST_VERSION

/* A program must get the version that it was linked against. versions.map hides the C names. */
WRAP_VERSION(versioned_new_, NEXT, condvar_clock)
#define OLD_CONDVAR_CLOCK(condvar) CLOCK_REALTIME
WRAP_VERSION(versioned_old_, NEXT_OLD, OLD_CONDVAR_CLOCK)

#define EXPORT_VERSIONS(call)                                                        \
    __asm__(".symver versioned_new_" #call ", pthread_cond_" #call "@@GLIBC_2.3.2"); \
    __asm__(".symver versioned_old_" #call ", pthread_cond_" #call "@" OLDEST_VERSION)

EXPORT_VERSIONS(wait);
EXPORT_VERSIONS(timedwait);
EXPORT_VERSIONS(signal);
EXPORT_VERSIONS(broadcast);

#else
WRAP_VERSION(pthread_cond_, NEXT, condvar_clock)
#endif

WRAPPER int pthread_cond_clockwait(pthread_cond_t *cond, pthread_mutex_t *mutex, clockid_t clock_id,
                                   const struct timespec *abstime)
{
    struct condvar_wait wait;

    begin(&wait, cond, mutex, clock_id, abstime);
    return end(&wait, NEXT(pthread_cond_clockwait)(cond, mutex, clock_id, abstime));
}

WRAPPER int cnd_wait(cnd_t *cond, mtx_t *mutex)
{
    struct condvar_wait wait;

    begin(&wait, cond, (pthread_mutex_t *)mutex, CLOCK_REALTIME, NULL);
    return end_c11(&wait, NEXT(cnd_wait)(cond, mutex));
}

WRAPPER int cnd_timedwait(cnd_t *cond, mtx_t *mutex, const struct timespec *time_point)
{
    struct condvar_wait wait;

    begin(&wait, cond, (pthread_mutex_t *)mutex, CLOCK_REALTIME, time_point);
    return end_c11(&wait, NEXT(cnd_timedwait)(cond, mutex, time_point));
}

WRAPPER int cnd_signal(cnd_t *cond)
{
    report_signal(cond, false);
    return NEXT(cnd_signal)(cond);
}

WRAPPER int cnd_broadcast(cnd_t *cond)
{
    report_signal(cond, true);
    return NEXT(cnd_broadcast)(cond);
}
