#include "wait/task.h"

#include "copies/forward.h"
#include "parkinglot/membarrier.h"
#include "wait/registry.h"

uint8_t sync_impl_has_tasks;
uint8_t sync_has_had_parker;

static struct sync_registry parker_registry;

/*
 * The stores are relaxed, since the scheduler orders them before its tasks. A thread that misses
 * them goes by its own id, as it would anyway.
 */
bool sync_parker_add(const sync_parker_t *parker)
{
    SYNC_FORWARD(sync_parker_add(parker));
    if (!parker || !parker->current_task || !parker->park || !parker->unpark)
        sync_platform_die(__func__, parker, -1, "the parker lacks one of its three functions");
    SYNC_IMPL_STORE(&sync_impl_has_tasks, true, RELAXED);
    SYNC_IMPL_STORE(&sync_has_had_parker, true, RELAXED);
    /* A bias goes by the thread, and its inline path has no other test. */
    (void)sync_membarrier_begin_stopping_biases();
    return sync_registry_add(&parker_registry, parker);
}

bool sync_parker_remove(const sync_parker_t *parker)
{
    SYNC_FORWARD(sync_parker_remove(parker));
    return sync_registry_remove_and_free(&parker_registry, parker);
}

SYNC_OUT_OF_LINE struct sync_task sync_task_from_parkers(void)
{
    for (int index = 0; index < SYNC_REGISTRY_SIZE; index++) {
        const sync_parker_t *parker = sync_registry_index_is_free(&parker_registry, index)
                                          ? NULL
                                          : sync_registry_get(&parker_registry, index);
        void *handle = parker ? parker->current_task(parker->context) : NULL;

        if (handle)
            return (struct sync_task){handle, parker};
    }
    return (struct sync_task){0};
}

void sync_task_sleep(int64_t deadline)
{
    const struct sync_task task = sync_current_task();
    struct sync_wakeup unshared;

    sync_wakeup_init(&unshared);
    sync_wakeup_prepare(&unshared);
    if (task.handle)
        sync_wakeup_park_task(&unshared, task, deadline);
    else
        sync_wakeup_park(&unshared, deadline);
}

void sync_task_nap(void)
{
    if (sync_current_task().handle)
        sync_task_sleep(sync_platform_now() + SYNC_NAP_TIME);
    else
        sync_platform_nap();
}
