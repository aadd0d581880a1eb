/* The simulated calls that create threads. */
#include "agent/explore/polling.h"
#include "agent/explore/scheduler.h"
#include "agent/explore/sim_heap.h"
#include "agent/explore/simulated.h"
#include "agent/explore/stack_pool.h"
#include "agent/stack_bounds.h"

static void *run_thread(void *argument)
{
    struct explored_thread *self = argument;
    const struct start_routine start = self->start;

    scheduler_enter(self);
    /* glibc reuses stacks. The descriptor is at the top, above the thread-local variables. */
    heap_forget(pthread_self() + 1 - start.stack_size, start.stack_size);
    if (start.is_c11)
        return (void *)(intptr_t)((thrd_start_t)start.function)(start.argument);
    return ((void *(*)(void *))start.function)(start.argument);
}

static int create(pthread_t *handle, const pthread_attr_t *attributes, struct start_routine start)
{
    scheduler_fence();

    struct explored_thread *thread = scheduler_add_thread();
    thread->start = start;
    thread->start.stack_size = stack_size_of(attributes);
    thread->processors = current_thread->processors;

    /*
     * No other thread may run during the real call. It holds locks of libc's, and may call an
     * allocator that would come to scheduling points.
     */
    thread_set_in_scheduler(current_thread, true);
    const int error = stack_pool_create(handle, attributes, run_thread, thread);
    thread_set_in_scheduler(current_thread, false);
    if (error) {
        thread_table_remove(thread);
        return error;
    }
    thread->handle = *handle;
    polling_note_progress();
    scheduler_point(OP_AFTER, NULL);
    return 0;
}

int simulated_pthread_create(pthread_t *handle, const pthread_attr_t *attributes,
                             void *(*routine)(void *), void *argument)
{
    return create(handle, attributes,
                  (struct start_routine){(any_function_t *)routine, argument, .is_c11 = false});
}

int simulated_thrd_create(thrd_t *handle, thrd_start_t routine, void *argument)
{
    return c11_result(create(
        handle, NULL, (struct start_routine){(any_function_t *)routine, argument, .is_c11 = true}));
}
