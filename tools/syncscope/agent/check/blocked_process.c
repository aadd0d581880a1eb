/* Decides what to tell the command about a process in which every thread waits. */
#include "agent/check/blocked_process.h"

#include <unistd.h>

#include "agent/channel.h"
#include "agent/check/capture.h"
#include "agent/check/confirm.h"
#include "agent/check/hang_findings.h"
#include "agent/signals.h"
#include "analysis/all_blocked.h"

enum {
    /*
     * One pass over the threads is not enough: it can see a thread asleep just before it is woken,
     * and then its waker just after that has gone back to sleep.
     */
    ASLEEP_PASSES = 2,
};

/* Only these can be released by an async-signal-safe call. */
static bool handler_could_end(const struct snapshot_wait *wait)
{
    const enum kind kind = wait->object.kind;

    return kind == KIND_SEMAPHORE || kind == KIND_FUTEX || kind == KIND_SYNC_SEMAPHORE;
}

/* What other than the process's own threads could end a wait, or CAUSE_USUAL if nothing could. */
static enum cause find_outside_waker(const struct thread_snapshot *snapshot)
{
    const bool has_handler = program_has_handler(false);
    const struct snapshot_wait *known_private = NULL; /* spares a read of /proc for each waiter */

    for (uint32_t row = 0; row < snapshot->threads.count; row++) {
        const struct snapshot_wait *wait = &snapshot_thread_at(snapshot, row)->wait;

        if (!wait->is_stable)
            continue;
        if (has_handler && handler_could_end(wait))
            return CAUSE_HANDLER;
        if (!wait->may_be_shared ||
            (known_private && known_private->object.address == wait->object.address &&
             known_private->mutex.address == wait->mutex.address))
            continue;
        if (wait_may_be_in_shared_memory(wait))
            return CAUSE_SHARED;
        known_private = wait;
    }
    return CAUSE_USUAL;
}

/* Returns 0 unless all threads are blocked, and none is in a deadlock that has been reported. */
static uint64_t hash_of_waits(const struct thread_snapshot *snapshot)
{
    uint64_t hash = 0;

    if (!all_threads_are_blocked(snapshot))
        return 0;
    for (uint32_t row = 0; row < snapshot->threads.count; row++) {
        const struct snapshot_thread *thread = snapshot_thread_at(snapshot, row);
        const uint64_t wait[] = {thread->key, thread->wait.id};

        if (history_of(thread)->is_deadlocked || history_of(thread)->timer_may_end)
            return 0;
        hash += hash_bytes(wait, sizeof wait);
    }
    return hash;
}

static void send_still_blocked(const struct blocked_process *process)
{
    const struct still_blocked body = {process->waits_hash, process->asleep == ANSWER_YES};

    (void)channel_send((struct message_header){.type = MESSAGE_STILL_BLOCKED,
                                               .process = getpid(),
                                               .sizes = {sizeof body}},
                       &body, NULL);
}

bool blocked_process_update(struct blocked_process *process, const struct wait_graph *graph,
                            int64_t now, bool has_timer, int64_t stall_time)
{
    const uint64_t hash = hash_of_waits(graph->snapshot);

    if (hash != process->waits_hash || has_timer != process->has_timer)
        *process =
            (struct blocked_process){hash, .since = now - STABLE_WAIT_TIME, .has_timer = has_timer};
    if (!hash)
        return false;

    /* A handler can run without ending a wait, so each "still blocked" needs a pass of its own. */
    if (!process->note_cause) {
        process->asleep = confirm_all_asleep(graph->snapshot, now - process->since);
        process->asleep_passes = process->asleep == ANSWER_NO ? 0 : process->asleep_passes + 1;
        if (process->asleep_passes < ASLEEP_PASSES) {
            process->has_sent = false;
            return process->asleep_passes > 0;
        }
        if (process->asleep_passes == ASLEEP_PASSES)
            process->note_cause = has_timer ? CAUSE_TIMER : find_outside_waker(graph->snapshot);
    }
    if (!process->note_cause) {
        process->has_sent = process->has_sent || send_all_blocked(graph, hash);
        send_still_blocked(process);
    } else if (!process->has_sent && now - process->since >= stall_time) {
        note_all_blocked(graph, process->note_cause);
        process->has_sent = true;
    }
    return true;
}
