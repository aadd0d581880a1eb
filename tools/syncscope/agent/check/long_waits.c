/* Stall notes, and the command's listing of the stable waits. */
#include "agent/check/long_waits.h"

#include <time.h>

#include "agent/check/capture.h"
#include "agent/check/confirm.h"
#include "agent/check/hang_findings.h"

enum {
    /* Listing thousands of threads is slow. This pause keeps it to 2% of a processor. */
    PAUSE_PER_LISTING_TIME = 50
};

/* How long the thread has waited for a lock, or for something else that should not take long. */
static int64_t time_stalled(const struct snapshot_thread *thread, int64_t now)
{
    struct wait_history *history = history_of(thread);

    if (!kind_is_idle(thread->wait.object.kind) || thread->wait.destroys)
        return now - history->first_seen;
    if (!confirm_retaking_mutex(thread))
        history->retaking_since = 0;
    else if (!history->retaking_since)
        history->retaking_since = now;
    return history->retaking_since ? now - history->retaking_since : 0;
}

/* One note stands for all the threads that wait for one lock. */
static void mark_noted(const struct thread_snapshot *snapshot, const struct snapshot_thread *noted)
{
    history_of(noted)->needs_no_stall_note = true;
    for (uint32_t row = 0; row < snapshot->threads.count; row++) {
        const struct snapshot_thread *other = snapshot_thread_at(snapshot, row);

        if (!other->wait.mutex.address && other->wait.object.address == noted->wait.object.address)
            history_of(other)->needs_no_stall_note = true;
    }
}

void long_waits_note_stalls(const struct wait_graph *graph, int64_t now, int64_t stall_time)
{
    for (uint32_t row = 0; row < graph->snapshot->threads.count; row++) {
        const struct snapshot_thread *thread = snapshot_thread_at(graph->snapshot, row);
        const struct wait_history *history = history_of(thread);

        if (!thread->wait.is_stable || history->is_deadlocked || history->needs_no_stall_note ||
            time_stalled(thread, now) < stall_time || !confirm_waiting(thread))
            continue;
        note_stall(graph, row);
        mark_noted(graph->snapshot, thread);
    }
}

/* 0 if there is none. */
static uint64_t hash_of_stable_waits(const struct thread_snapshot *snapshot)
{
    uint64_t hash = 0;

    for (uint32_t row = 0; row < snapshot->threads.count; row++) {
        const struct snapshot_thread *thread = snapshot_thread_at(snapshot, row);
        const struct snapshot_wait *wait = &thread->wait;
        const uint64_t parts[] = {(uint64_t)thread->id, wait->stack,
                                  wait->object.kind == KIND_JOIN ? 0 : wait->object.address};

        hash += wait->is_stable ? hash_bytes(parts, sizeof parts) : 0;
    }
    return hash;
}

/* It is a system call. Elapsed time would not do: one preemption would delay the next listing. */
static int64_t own_processor_time(void)
{
    struct timespec used = {0};

    (void)clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * INT64_C(1000000000) + used.tv_nsec;
}

void long_waits_update_listing(struct wait_listing *listing, const struct wait_graph *graph,
                               int64_t now)
{
    const uint64_t hash = hash_of_stable_waits(graph->snapshot);

    if (hash == listing->hash || (hash && now < listing->next_update))
        return;

    const int64_t began = own_processor_time();
    if (send_stable_waits(graph))
        *listing = (struct wait_listing){hash, now + PAUSE_PER_LISTING_TIME *
                                                         (own_processor_time() - began)};
}
