/* Checks a snapshot against what /proc says of the threads now. */
#include "agent/check/confirm.h"

#include "agent/check/capture.h"
#include "agent/check/thread_lifecycle.h"

enum {
    LONGEST_LEASE = 1500000000, /* sync/hooks.h allows a second */
};

/* A thread that spins on a held spinlock counts as asleep, and so does a fiber that waits. */
static enum task_call current_call(const struct snapshot_thread *thread)
{
    if (record_of(thread)->is_fiber)
        return CALL_FUTEX;
    if (thread->wait.object.kind == KIND_SPINLOCK)
        return history_of(thread)->spinlock_is_held ? CALL_FUTEX : CALL_OTHER;
    return task_state_of(thread->id).call;
}

bool confirm_waiting(const struct snapshot_thread *thread)
{
    return record_of(thread) == this_thread ||
           (current_call(thread) != CALL_OTHER && capture_is_current(thread));
}

/*
 * A libsync waiter with no deadline still sleeps with a timeout while it may have to revoke a
 * lease. If /proc does not show the timeout, only a wait that has outlasted every lease counts.
 */
static enum answer is_asleep(const struct snapshot_thread *thread, int64_t blocked_time)
{
    switch (current_call(thread)) {
    case CALL_FUTEX:
        return ANSWER_YES;
    case CALL_UNNAMED:
        return thread->wait.object.kind < FIRST_SYNC_KIND || blocked_time > LONGEST_LEASE
                   ? ANSWER_YES
                   : ANSWER_NO;
    case CALL_UNKNOWN:
        return ANSWER_UNKNOWN;
    default:
        return ANSWER_NO;
    }
}

enum answer confirm_all_asleep(const struct thread_snapshot *snapshot, int64_t blocked_time)
{
    const uint32_t count = snapshot->threads.count;
    const uint32_t collectors = 1;
    uint32_t fibers = 0;

    for (uint32_t row = 0; row < count; row++)
        fibers += record_of(snapshot_thread_at(snapshot, row))->is_fiber;

    enum answer answer = task_count_is(thread_snapshot_count_alive(snapshot) - fibers + collectors +
                                       threads_leader_has_ended());
    for (uint32_t row = 0; answer == ANSWER_YES && row < count; row++) {
        if (snapshot_thread_at(snapshot, row)->wait.is_stable)
            answer = is_asleep(snapshot_thread_at(snapshot, row), blocked_time);
    }
    for (uint32_t row = 0; answer != ANSWER_NO && row < count; row++) {
        if (!capture_is_current(snapshot_thread_at(snapshot, row)))
            answer = ANSWER_NO;
    }
    return answer;
}

bool confirm_retaking_mutex(const struct snapshot_thread *thread)
{
    return thread->wait.mutex.address && history_of(thread)->mutex_has_sleepers &&
           task_state_of(thread->id).futex == thread->wait.mutex.address;
}
