/* Waiting until a request to a mutator or a group may be made. */
#ifndef SYNC_RUNTIME_SUSPEND_H
#define SYNC_RUNTIME_SUSPEND_H

#include <sync/safepoint.h>

/* As sync_mutator_await(), until no other thread has the group stopped. */
bool sync_mutator_await_restart(const sync_safepoint_group_t *group, int64_t deadline);

/*
 * As sync_mutator_await(), until `thread` can be sent a request, but it keeps the lock only on
 * success. A thread that has its group stopped cannot be sent one by others: suspending it would
 * keep the whole group stopped, and a function would run in the middle of its stop.
 */
sync_safepoint_result_t sync_mutator_await_target(const sync_safepoint_thread_t *thread,
                                                  int64_t deadline);

#endif
