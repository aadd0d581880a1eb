#include "agent/explore/affinity.h"

#include <string.h>

#include "agent/explore/genuine.h"
#include "agent/explore/scheduler.h"
#include "agent/explore/thread_table.h"

static cpu_set_t own_processor(void)
{
    cpu_set_t one;

    CPU_ZERO(&one);
    CPU_SET(stage.control->processor % CPU_SETSIZE, &one);
    return one;
}

void affinity_confine(void)
{
    const cpu_set_t one = own_processor();

    (void)REAL(sched_setaffinity)(0, sizeof one, &one);
}

/* One that its parent has placed elsewhere stays there. */
void affinity_release(void)
{
    const cpu_set_t one = own_processor();
    cpu_set_t present;

    if (REAL(sched_getaffinity)(0, sizeof present, &present) == 0 && CPU_EQUAL(&present, &one))
        (void)REAL(sched_setaffinity)(0, sizeof present, &stage.control->shown_processors);
}

/* NULL for a thread that is not the run's. */
static struct explored_thread *actor_with_id(pid_t thread)
{
    if (!scheduler_controls())
        return NULL;
    for (uint32_t i = 0; thread && i < stage.alive_count; i++) {
        if (stage.control->thread_ids[stage.alive[i]->number] == thread)
            return stage.alive[i];
    }
    return thread ? NULL : this_actor;
}

static struct explored_thread *actor_with_handle(pthread_t handle)
{
    return scheduler_controls() ? actor_of(handle) : NULL;
}

static size_t fitting(size_t size)
{
    return size < sizeof(cpu_set_t) ? size : sizeof(cpu_set_t);
}

/* After the real call has succeeded, and so has judged the size. */
static void show(const struct explored_thread *actor, size_t size, cpu_set_t *set)
{
    if (actor)
        memcpy(set, &actor->processors, fitting(size));
}

/* Returns 0, or an errno value. */
static int change(struct explored_thread *actor, size_t size, const cpu_set_t *set)
{
    cpu_set_t wanted;

    CPU_ZERO(&wanted);
    memcpy(&wanted, set, fitting(size));
    CPU_AND(&wanted, &wanted, &stage.control->shown_processors);
    if (CPU_COUNT(&wanted) == 0)
        return EINVAL;
    actor->processors = wanted;
    return 0;
}

long affinity_get(pid_t thread, size_t size, cpu_set_t *set)
{
    const long length = GENUINE(syscall)(SYS_sched_getaffinity, thread, size, set);

    if (length > 0)
        show(actor_with_id(thread), (size_t)length, set);
    return length;
}

long affinity_set(pid_t thread, size_t size, const cpu_set_t *set)
{
    struct explored_thread *actor = actor_with_id(thread);

    if (!actor)
        return REAL(sched_setaffinity)(thread, size, set);

    const int error = change(actor, size, set);
    errno = error ? error : errno;
    return error ? -1 : 0;
}

WRAPPER int sched_getaffinity(pid_t pid, size_t cpusetsize, cpu_set_t *cpuset)
{
    const int result = REAL(sched_getaffinity)(pid, cpusetsize, cpuset);

    if (result == 0)
        show(actor_with_id(pid), cpusetsize, cpuset);
    return result;
}

WRAPPER int sched_setaffinity(pid_t pid, size_t cpusetsize, const cpu_set_t *cpuset)
{
    return (int)affinity_set(pid, cpusetsize, cpuset);
}

WRAPPER int pthread_getaffinity_np(pthread_t th, size_t cpusetsize, cpu_set_t *cpuset)
{
    const int error = REAL(pthread_getaffinity_np)(th, cpusetsize, cpuset);

    if (error == 0)
        show(actor_with_handle(th), cpusetsize, cpuset);
    return error;
}

WRAPPER int pthread_setaffinity_np(pthread_t th, size_t cpusetsize, const cpu_set_t *cpuset)
{
    struct explored_thread *actor = actor_with_handle(th);

    return actor ? change(actor, cpusetsize, cpuset)
                 : REAL(pthread_setaffinity_np)(th, cpusetsize, cpuset);
}
