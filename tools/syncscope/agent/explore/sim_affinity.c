#include "agent/explore/sim_affinity.h"

#include <string.h>

#include "agent/explore/thread_table.h"
#include "agent/real.h"

static cpu_set_t own_processor(void)
{
    cpu_set_t one;

    CPU_ZERO(&one);
    CPU_SET(control_block->processor % CPU_SETSIZE, &one);
    return one;
}

void affinity_confine(void)
{
    const cpu_set_t one = own_processor();

    (void)REAL(sched_setaffinity)(0, sizeof one, &one);
}

/* A process whose parent has given it some other affinity keeps that. */
void affinity_release(void)
{
    const cpu_set_t one = own_processor();
    cpu_set_t present;

    if (REAL(sched_getaffinity)(0, sizeof present, &present) == 0 && CPU_EQUAL(&present, &one))
        (void)REAL(sched_setaffinity)(0, sizeof present, &control_block->shown_processors);
}

/* These two return NULL if the call is not to be simulated. An id of 0 means the caller. */
static struct explored_thread *thread_with_id(pid_t id)
{
    if (!thread_is_controlled())
        return NULL;
    return id ? thread_table_find_kernel_id(id) : current_thread;
}

static struct explored_thread *thread_with_handle(pthread_t handle)
{
    return thread_is_controlled() ? thread_table_find_handle(handle) : NULL;
}

static size_t clamp_size(size_t size)
{
    return size < sizeof(cpu_set_t) ? size : sizeof(cpu_set_t);
}

/* Call it after the real call has succeeded, which shows that the size is valid. */
static void get_shown(const struct explored_thread *thread, size_t size, cpu_set_t *set)
{
    if (thread)
        memcpy(set, &thread->processors, clamp_size(size));
}

/* Returns 0, or an errno value. */
static int set_shown(struct explored_thread *thread, size_t size, const cpu_set_t *set)
{
    cpu_set_t wanted;

    CPU_ZERO(&wanted);
    memcpy(&wanted, set, clamp_size(size));
    CPU_AND(&wanted, &wanted, &control_block->shown_processors);
    if (CPU_COUNT(&wanted) == 0)
        return EINVAL;
    thread->processors = wanted;
    return 0;
}

long affinity_get(pid_t id, size_t size, cpu_set_t *set)
{
    const long length = REAL(syscall)(SYS_sched_getaffinity, id, size, set);

    if (length > 0)
        get_shown(thread_with_id(id), (size_t)length, set);
    return length;
}

long affinity_set(pid_t id, size_t size, const cpu_set_t *set)
{
    struct explored_thread *thread = thread_with_id(id);

    if (!thread)
        return REAL(sched_setaffinity)(id, size, set);

    const int error = set_shown(thread, size, set);
    errno = error ? error : errno;
    return error ? -1 : 0;
}

WRAPPER int sched_getaffinity(pid_t pid, size_t cpusetsize, cpu_set_t *cpuset)
{
    const int result = REAL(sched_getaffinity)(pid, cpusetsize, cpuset);

    if (result == 0)
        get_shown(thread_with_id(pid), cpusetsize, cpuset);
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
        get_shown(thread_with_handle(th), cpusetsize, cpuset);
    return error;
}

WRAPPER int pthread_setaffinity_np(pthread_t th, size_t cpusetsize, const cpu_set_t *cpuset)
{
    struct explored_thread *thread = thread_with_handle(th);

    return thread ? set_shown(thread, cpusetsize, cpuset)
                  : REAL(pthread_setaffinity_np)(th, cpusetsize, cpuset);
}
