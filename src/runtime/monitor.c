#include "runtime/monitor.h"

#include "parkinglot/bucket.h"
#include "parkinglot/unpark.h"
#include "wait/observers.h"
#include "wait/park_calls.h"

/* The monitor's threads park at this address. syncscope's reports show the symbol's name. */
static char sync_safepoints;

static sigset_t monitor_saved_mask;

void sync_monitor_lock(void)
{
    sigset_t mask;

    sync_bucket_lock(sync_bucket_of(&sync_safepoints), &mask);
    monitor_saved_mask = mask;
}

static bool is_unmet(void *condition)
{
    const struct sync_condition *own = condition;

    return !own->is_met(own->subject);
}

static sync_unpark_choice_t wake_if_met(void *unused, uintptr_t condition)
{
    (void)unused;
    return is_unmet((void *)condition) ? SYNC_UNPARK_SKIP : SYNC_UNPARK_WAKE;
}

/*
 * Signals stay blocked until the dequeued threads have been woken. They may belong to another
 * group, which must not depend on this thread's signal handler returning.
 */
void sync_monitor_unlock(unsigned events)
{
    const sigset_t mask = monitor_saved_mask;
    struct sync_wake_list list = {0};

    for (uint32_t queue = SYNC_MONITOR_ACKNOWLEDGED; queue <= SYNC_MONITOR_RESUMED; queue++) {
        if (events & queue)
            sync_dequeue_filtered(&list, sync_park_key(&sync_safepoints, queue), wake_if_met, NULL);
    }
    sync_bucket_release(sync_bucket_of(&sync_safepoints));
    if (list.first) {
        sync_observe_release(sync_node_key(&list.first->node));
        (void)sync_wake_list_wake(&list, 0);
    }
    sync_platform_restore_signals(&mask);
}

void sync_monitor_sleep(const struct sync_condition *condition, int64_t deadline)
{
    const sync_park_options_t options = {
        .validate = is_unmet, .context = (void *)condition, .token = (uintptr_t)condition};

    sync_park_thread(sync_park_key(&sync_safepoints, condition->event), &options, deadline);
}
