#include "agent/explore/thread_table.h"

#include <limits.h>

#include "agent/explore/clock.h"
#include "agent/explore/genuine.h"
#include "agent/explore/locks.h"
#include "agent/explore/run.h"
#include "agent/explore/scheduler.h"
#include "agent/registry.h"

static struct member {
    struct explored_thread actor;
    any_function_t *routine;
    void *argument;
    bool is_c11;
} members[MAX_EXPLORED_THREADS];

static bool has_signalled;

static void on_thread_exit(void)
{
    if (this_actor)
        scheduler_leave();
}

static void enter(struct member *member)
{
    (void)registry_watch_exit();
    scheduler_enter(&member->actor);
}

void cast_start(void)
{
    registry_on_exit(EXIT_FINAL, on_thread_exit);
    scheduler_admit(&members->actor);
    members->actor.handle = pthread_self();
    members->actor.processors = stage.control->shown_processors;
    enter(members);
}

static void *run_member(void *argument)
{
    struct member *member = argument;

    enter(member);
    if (member->is_c11)
        return (void *)(intptr_t)((thrd_start_t)member->routine)(member->argument);
    return ((void *(*)(void *))member->routine)(member->argument);
}

static int start(pthread_t *handle, const pthread_attr_t *attributes, struct member prototype)
{
    scheduler_fence();

    struct member *member = &members[stage.control->result.thread_count];
    if (stage.control->result.thread_count == MAX_EXPLORED_THREADS)
        run_end(STOPS_FOR_THREAD_COUNT);
    *member = prototype;
    member->actor.processors = this_actor->processors;
    scheduler_admit(&member->actor);

    /* It takes locks, and may call an allocator that has points. */
    this_actor->inside = true;
    const int error = GENUINE(pthread_create)(handle, attributes, run_member, member);
    this_actor->inside = false;
    if (error) {
        member->actor.ended = true;
        stage.alive_count--;
        return error;
    }
    member->actor.handle = *handle;
    scheduler_note_progress();
    scheduler_point(OP_AFTER, NULL);
    return 0;
}

static int create(pthread_t *handle, const pthread_attr_t *attributes, void *(*routine)(void *),
                  void *argument)
{
    if (!scheduler_controls())
        return GENUINE(pthread_create)(handle, attributes, routine, argument);
    return start(handle, attributes,
                 (struct member){.routine = (any_function_t *)routine, argument, false});
}

static int c11_create(thrd_t *handle, thrd_start_t routine, void *argument)
{
    if (!scheduler_controls())
        return GENUINE(thrd_create)(handle, routine, argument);
    return c11_result(
        start(handle, NULL, (struct member){.routine = (any_function_t *)routine, argument, true}));
}

struct explored_thread *actor_of(pthread_t handle)
{
    for (uint32_t i = 0; i < stage.alive_count; i++) {
        if (stage.alive[i]->handle == handle)
            return stage.alive[i];
    }
    return NULL;
}

static bool has_ended(const volatile void *actor)
{
    return ((const volatile struct explored_thread *)actor)->ended;
}

static int await_end(pthread_t handle, clockid_t clock, const struct timespec *time)
{
    struct hindrance hindrance = {.is_over = has_ended, .cancellable = true};

    if (!deadline_at(clock, time, &hindrance.deadline))
        return EINVAL;
    scheduler_point(OP_WAIT, NULL);
    hindrance.address = actor_of(handle);
    if (hindrance.address == this_actor)
        return EDEADLK;
    while (hindrance.address && !has_ended(hindrance.address)) {
        pthread_testcancel();
        if (scheduler_block(&hindrance) == WAKES_BY_TIMEOUT)
            return ETIMEDOUT;
    }
    scheduler_note_progress();
    return 0;
}

static int clockjoin(pthread_t handle, void **result, clockid_t clock, const struct timespec *time)
{
    if (!scheduler_controls())
        return GENUINE(pthread_clockjoin_np)(handle, result, clock, time);

    const int error = await_end(handle, clock, time);
    return error ? error : GENUINE(pthread_join)(handle, result);
}

static int timedjoin(pthread_t handle, void **result, const struct timespec *time)
{
    return clockjoin(handle, result, CLOCK_REALTIME, time);
}

static int join(pthread_t handle, void **result)
{
    return timedjoin(handle, result, NULL);
}

static int c11_join(thrd_t handle, int *result)
{
    if (scheduler_controls() && await_end(handle, CLOCK_REALTIME, NULL) != 0)
        return thrd_error;
    return GENUINE(thrd_join)(handle, result);
}

WRAPPER int pthread_tryjoin_np(pthread_t th, void **thread_return)
{
    if (scheduler_controls())
        scheduler_point(OP_WAIT, NULL);
    return REAL(pthread_tryjoin_np)(th, thread_return);
}

WRAPPER int pthread_cancel(pthread_t th)
{
    if (scheduler_controls()) {
        scheduler_point(OP_WAKE, NULL);
        if (actor_of(th) && actor_of(th) != this_actor) {
            actor_of(th)->cancelled = true;
            return 0;
        }
    }
    return REAL(pthread_cancel)(th);
}

WRAPPER int pthread_kill(pthread_t threadid, int signo)
{
    if (scheduler_controls() && signo && threadid != pthread_self())
        has_signalled = true;
    return REAL(pthread_kill)(threadid, signo);
}

bool cast_has_signalled(void)
{
    return has_signalled;
}

void simulate_threads(void)
{
    STAND_IN(pthread_create, create);
    STAND_IN(thrd_create, c11_create);
    STAND_IN(pthread_join, join);
    STAND_IN(pthread_timedjoin_np, timedjoin);
    STAND_IN(pthread_clockjoin_np, clockjoin);
    STAND_IN(thrd_join, c11_join);
}
