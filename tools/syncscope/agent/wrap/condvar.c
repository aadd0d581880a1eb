/* pthread and C11 condvars. */
#include "agent/wrap/wrap.h"

struct condvar_wait {
    struct wait wait;
    struct _pthread_cleanup_buffer cleanup;
};

/* A call that failed may not have had the mutex in the first place. */
WRAPPER_PART void report_relock(const struct wait *wait)
{
    if (FOLLOWS_HOLDS && mutex_may_be_ours(wait->mutex))
        (void)report_take(wait->mutex, LOCK_MODE(KIND_MUTEX), 0);
    else if (FOLLOWS_HOLDS)
        event_fails(wait->mutex, LOCK_MODE(KIND_MUTEX));
}

/* A signaller looks at the mutex while the wait is open, and the program's cleanup may free it. */
static void abandon(void *wait)
{
    wait_abandon(wait);
    report_relock(wait);
}

WRAPPER_PART void begin(struct condvar_wait *open, const void *condvar, pthread_mutex_t *mutex,
                        clockid_t clock, const struct timespec *deadline)
{
    open->wait = (struct wait){
        .object = {.address = condvar, .kind = KIND_CONDVAR, .shared = mutex_is_shared(mutex)},
        .mutex = mutex,
        .deadline = deadline,
        .clock = clock,
        .timed = is_deadline(deadline)};
    if (FOLLOWS_HOLDS)
        event_gives_up(mutex, LOCK_MODE(KIND_MUTEX));
    wait_begins(&open->wait);
    if (!FOLLOWS_HOLDS && event_watch(mutex))
        mutex_report_release(mutex, taken_at(mutex));
    _pthread_cleanup_push(&open->cleanup, abandon, &open->wait);
}

WRAPPER_PART int end(struct condvar_wait *open, int error)
{
    _pthread_cleanup_pop(&open->cleanup, false);
    (void)wait_ends(&open->wait, error);
    report_relock(&open->wait);
    return error;
}

WRAPPER_PART int end_c11(struct condvar_wait *open, int result)
{
    _pthread_cleanup_pop(&open->cleanup, false);
    (void)c11_wait_ends(&open->wait, result);
    report_relock(&open->wait);
    return result;
}

WRAPPER_PART void report_signal(const void *condvar, bool all)
{
    if (event_watch(condvar))
        (void)event_releases(&(struct release){.object = {.address = condvar, .kind = KIND_CONDVAR},
                                               .wakes_all = all,
                                               .holds = mutex_may_be_ours});
}

/* Defines the four calls under `prefix`, each passing on to `real`. */
#define WRAP_VERSION(prefix, real, clock_of)                                    \
    WRAPPER int prefix##wait(pthread_cond_t *cond, pthread_mutex_t *mutex)      \
    {                                                                           \
        struct condvar_wait wait;                                               \
                                                                                \
        begin(&wait, cond, mutex, CLOCK_REALTIME, NULL);                        \
        return end(&wait, real(pthread_cond_wait)(cond, mutex));                \
    }                                                                           \
                                                                                \
    WRAPPER int prefix##timedwait(pthread_cond_t *cond, pthread_mutex_t *mutex, \
                                  const struct timespec *abstime)               \
    {                                                                           \
        struct condvar_wait wait;                                               \
                                                                                \
        begin(&wait, cond, mutex, clock_of(cond), abstime);                     \
        return end(&wait, real(pthread_cond_timedwait)(cond, mutex, abstime));  \
    }                                                                           \
                                                                                \
    WRAPPER int prefix##signal(pthread_cond_t *cond)                            \
    {                                                                           \
        report_signal(cond, false);                                             \
        return real(pthread_cond_signal)(cond);                                 \
    }                                                                           \
                                                                                \
    WRAPPER int prefix##broadcast(pthread_cond_t *cond)                         \
    {                                                                           \
        report_signal(cond, true);                                              \
        return real(pthread_cond_broadcast)(cond);                              \
    }

#ifdef OLDEST_VERSION

/* A program must get the version that it was linked against. versions.map hides the C names. */
WRAP_VERSION(versioned_new_, REAL, condvar_clock)
#define OLD_CONDVAR_CLOCK(condvar) CLOCK_REALTIME
WRAP_VERSION(versioned_old_, REAL_OLD, OLD_CONDVAR_CLOCK)

#define EXPORT_VERSIONS(call)                                                        \
    __asm__(".symver versioned_new_" #call ", pthread_cond_" #call "@@GLIBC_2.3.2"); \
    __asm__(".symver versioned_old_" #call ", pthread_cond_" #call "@" OLDEST_VERSION)

EXPORT_VERSIONS(wait);
EXPORT_VERSIONS(timedwait);
EXPORT_VERSIONS(signal);
EXPORT_VERSIONS(broadcast);

#else
WRAP_VERSION(pthread_cond_, REAL, condvar_clock)
#endif

WRAPPER int pthread_cond_clockwait(pthread_cond_t *cond, pthread_mutex_t *mutex, clockid_t clock_id,
                                   const struct timespec *abstime)
{
    struct condvar_wait wait;

    begin(&wait, cond, mutex, clock_id, abstime);
    return end(&wait, REAL(pthread_cond_clockwait)(cond, mutex, clock_id, abstime));
}

WRAPPER int cnd_wait(cnd_t *cond, mtx_t *mutex)
{
    struct condvar_wait wait;

    begin(&wait, cond, (pthread_mutex_t *)mutex, CLOCK_REALTIME, NULL);
    return end_c11(&wait, REAL(cnd_wait)(cond, mutex));
}

WRAPPER int cnd_timedwait(cnd_t *cond, mtx_t *mutex, const struct timespec *time_point)
{
    struct condvar_wait wait;

    begin(&wait, cond, (pthread_mutex_t *)mutex, CLOCK_REALTIME, time_point);
    return end_c11(&wait, REAL(cnd_timedwait)(cond, mutex, time_point));
}

WRAPPER int cnd_signal(cnd_t *cond)
{
    report_signal(cond, false);
    return REAL(cnd_signal)(cond);
}

WRAPPER int cnd_broadcast(cnd_t *cond)
{
    report_signal(cond, true);
    return REAL(cnd_broadcast)(cond);
}
