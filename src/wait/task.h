/* Which task is calling, if any: see sync/parker.h. */
#ifndef SYNC_WAIT_TASK_H
#define SYNC_WAIT_TASK_H

#include <sync/impl/thread.h>

#include "parkinglot/wakeup.h"
#include "platform/linkage.h"

/* Atomic, and only for syncscope. Unlike sync_impl_has_tasks, it stays 0 in a secondary copy. */
extern SYNC_HIDDEN uint8_t sync_has_had_parker;

struct sync_task sync_task_from_parkers(void);

/* All zero if the caller is a plain thread. */
static inline struct sync_task sync_current_task(void)
{
    return sync_impl_may_be_task() ? sync_task_from_parkers() : (struct sync_task){0};
}

/* Sleeps until the deadline at the latest, and lets other tasks have the thread meanwhile. */
void sync_task_sleep(int64_t deadline);

/* As sync_platform_nap(), for a caller that may be waiting for a task on its own thread. */
void sync_task_nap(void);

/* As SYNC_IMPL_THREAD_ID(), but a task has an id of its own, which it keeps on any thread. */
static inline uintptr_t sync_caller_id(void)
{
    const uintptr_t task = (uintptr_t)sync_current_task().handle;

    return task ? task : SYNC_IMPL_THREAD_ID();
}

#endif
