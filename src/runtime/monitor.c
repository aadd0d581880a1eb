#include "runtime/monitor.h"

#include "parkinglot/bucket.h"
#include "parkinglot/unpark.h"
#include "wait/observers.h"

/* Only its address matters. Reports show its name. */
static char sync_safepoints;

static sigset_t holders_mask;

void sync_monitor_lock(void)
{
    sigset_t mask;

    sync_bucket_lock(sync_bucket_of(&sync_safepoints), &mask);
    holders_mask = mask;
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

/* Signals stay blocked until the wakes are made, since some may be of another group's threads. */
void sync_monitor_unlock(unsigned news)
{
    const sigset_t mask = holders_mask;
    struct sync_wake_list list = {0};

    for (uint32_t queue = SYNC_NEWS_ANSWER; queue <= SYNC_NEWS_RELEASE; queue++) {
        if (news & queue)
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

    (void)sync_parkinglot_park(sync_park_key(&sync_safepoints, condition->news), &options,
                               sync_deadline_at(deadline), NULL);
}
