/*
 * Turns the results of the hang analysis into findings. The snapshot has the waits. A thread's name
 * and its full list of holds are read from its record only here, when there is something to say.
 */
#include "agent/check/hang_findings.h"

#include "agent/check/capture.h"
#include "agent/check/emit.h"
#include "agent/check/objects.h"
#include "analysis/all_blocked.h"

enum {
    MAX_STALL_CHAIN = 8 /* threads in a stall note: the waiter, its blocker, and so on */
};

static const struct snapshot_thread *thread_at(const struct wait_graph *graph, uint32_t row)
{
    return snapshot_thread_at(graph->snapshot, row);
}

static uint32_t first_blocker(const struct wait_graph *graph, uint32_t row)
{
    return wait_graph_blocker(graph, row, 0);
}

/*
 * Says who last woke the object. "Never woken" is claimed only of pthread objects: libsync reports
 * a wake only if checked code makes it, or if it finds a waiter.
 */
static void add_last_wake(struct finding_builder *finding, const volatile void *object,
                          struct lock_mode mode)
{
    const struct last_wake wake = object_details(object, tag_of(mode)).wake;

    if (wake.who.id)
        finding_add_event(finding, wake.woke_nobody ? EVENT_WOKE_NOBODY : EVENT_WOKE, object, mode,
                          wake.site, wake.who);
    else if (mode.kind == KIND_CONDVAR || mode.kind == KIND_SEMAPHORE)
        finding_add_event(finding, EVENT_NEVER_WOKEN, object, mode, NULL, wake.who);
}

static void add_wait(struct finding_builder *finding, const struct snapshot_thread *thread,
                     const struct snapshot_thread *blocker)
{
    const struct snapshot_wait *wait = &thread->wait;
    const volatile void *object = pointer_to(wait->object);
    const struct lock_mode mode = {(uint8_t)wait->object.kind, (uint8_t)wait->object.bit,
                                   .reads = wait->reads};
    const struct thread_identity other =
        blocker ? thread_identity_of(record_of(blocker)) : (struct thread_identity){0};

    if (mode.kind == KIND_JOIN) {
        finding_add_event(finding, EVENT_JOINS, NULL, mode, stack_of(wait), other);
    } else if (wait->destroys) {
        finding_add_event(finding, EVENT_WAITS_TO_DESTROY, object, mode, stack_of(wait), other);
    } else if (wait->mutex.address && (blocker || history_of(thread)->retaking_since)) {
        finding_add_event(finding, EVENT_WAITS, pointer_to(wait->mutex),
                          (struct lock_mode){.kind = KIND_MUTEX}, stack_of(wait), other);
    } else {
        finding_add_event(finding, EVENT_WAITS, object, mode, stack_of(wait), other);
        if (kind_is_idle(mode.kind))
            add_last_wake(finding, object, mode);
    }
}

/*
 * Adds a thread's holds and its wait. `blocker` is named as what keeps it waiting, and the hold
 * that `waiter` needs is listed however many the thread has. Either may be NO_ROW.
 */
static void add_thread(struct finding_builder *finding, const struct wait_graph *graph,
                       uint32_t row, uint32_t blocker, uint32_t waiter)
{
    const struct snapshot_thread *thread = thread_at(graph, row);

    finding_add_thread(
        finding, record_of(thread),
        waiter == NO_ROW ? NULL : pointer_to(snapshot_wait_needs(&thread_at(graph, waiter)->wait)));
    if (thread->wait.id)
        add_wait(finding, thread, blocker == NO_ROW ? NULL : thread_at(graph, blocker));
}

static uint64_t key_of_wait(const struct wait_graph *graph, uint32_t row)
{
    return key_of_stacks(stack_of(&thread_at(graph, row)->wait), NULL);
}

/* An owner that has exited already has a note, which this finding replaces by using its key. */
static uint64_t key_of_deadlock(const struct wait_graph *graph, const struct deadlock *deadlock)
{
    uint64_t key = 0;

    if (deadlock->kind == FINDING_EXIT_HOLDING_LOCK)
        return record_of(thread_at(graph, deadlock->gone_owner))->finding_key;
    for (uint32_t i = 0; i < deadlock->count; i++)
        key += key_of_wait(graph, deadlock->threads[i]);
    return key;
}

void report_deadlock(const struct wait_graph *graph, const struct deadlock *deadlock,
                     enum hang_outlook outlook)
{
    const uint64_t key = key_of_deadlock(graph, deadlock);
    const uint32_t *threads = deadlock->threads;
    const uint32_t count = deadlock->count;
    struct finding_builder finding;
    const bool is_new =
        outlook == HANG_FOR_EVER ? finding_open_blocking(&finding, deadlock->kind, CAUSE_USUAL, key)
        : outlook == HANG_WITH_TIMER
            ? finding_open_as_note(&finding, deadlock->kind, CAUSE_USUAL, key, CAUSE_TIMER)
            : finding_open(&finding, deadlock->kind, CAUSE_USUAL, key);

    if (!is_new)
        return;
    if (deadlock_is_cycle(deadlock)) {
        for (uint32_t i = 0; i < count; i++)
            add_thread(&finding, graph, threads[i], threads[(i + 1) % count],
                       threads[(i + count - 1) % count]);
    } else {
        add_thread(&finding, graph, threads[0], deadlock->gone_owner, NO_ROW);
        if (deadlock->gone_owner != NO_ROW)
            add_thread(&finding, graph, deadlock->gone_owner, NO_ROW, threads[0]);
    }
    finding_send(&finding);
}

static uint64_t key_of_all_waits(const struct wait_graph *graph)
{
    uint64_t key = 0;

    for (uint32_t row = 0; row < graph->snapshot->threads.count; row++)
        key += key_of_wait(graph, row);
    return key;
}

/* Lists `holder` and `waiter` unless they are NO_ROW, and then the rest, oldest record first. */
static bool send_all_threads(struct finding_builder *finding, const struct wait_graph *graph,
                             uint32_t holder, uint32_t waiter)
{
    if (holder != NO_ROW) {
        add_thread(finding, graph, holder, first_blocker(graph, holder), waiter);
        add_thread(finding, graph, waiter, holder, NO_ROW);
    }
    for (uint32_t row = graph->snapshot->threads.count; row-- > 0;) {
        if (row != holder && row != waiter && thread_at(graph, row)->liveness == THREAD_IS_ALIVE)
            add_thread(finding, graph, row, first_blocker(graph, row), NO_ROW);
    }
    return finding_send(finding);
}

void report_all_blocked(const struct wait_graph *graph)
{
    const struct all_blocked verdict = all_blocked_diagnose(graph);
    struct finding_builder finding;

    if (finding_open_blocking(&finding, verdict.kind, verdict.cause, key_of_all_waits(graph)))
        send_all_threads(&finding, graph, verdict.holder, verdict.waiter);
}

bool send_all_blocked(const struct wait_graph *graph, uint64_t key)
{
    const struct all_blocked verdict = all_blocked_diagnose(graph);
    struct finding_builder finding;

    finding_open_as(&finding, MESSAGE_ALL_BLOCKED,
                    (struct finding_header){
                        .key = key, .kind = verdict.kind, .detail = verdict.cause, .blocks = true});
    return send_all_threads(&finding, graph, verdict.holder, verdict.waiter);
}

void note_all_blocked(const struct wait_graph *graph, enum cause cause)
{
    struct finding_builder finding;

    if (finding_open(&finding, NOTE_STALL, cause, key_of_all_waits(graph)))
        send_all_threads(&finding, graph, NO_ROW, NO_ROW);
}

static bool waits_for_lock(const struct snapshot_thread *thread)
{
    return thread->wait.is_stable && !kind_is_idle(thread->wait.object.kind);
}

bool send_stable_waits(const struct wait_graph *graph)
{
    struct holder {
        uint64_t key; /* its row */
    };
    const uint32_t count = graph->snapshot->threads.count;
    struct finding_header header = {.kind = NOTE_CUT_SHORT};
    struct table holders = TABLE_OF(struct holder);
    struct finding_builder finding;

    for (uint32_t row = 0; row < count; row++) {
        if (waits_for_lock(thread_at(graph, row)))
            header.detail = CAUSE_LOCK_WAIT;
    }
    /* From here on the limit on memory does not apply. */
    finding_open_as(&finding, MESSAGE_WAITING, header);
    for (uint32_t row = 0; row < count; row++) {
        if (waits_for_lock(thread_at(graph, row)))
            (void)table_intern(&holders, &(struct holder){first_blocker(graph, row)});
    }
    for (uint32_t row = count; row-- > 0;) {
        if (thread_at(graph, row)->wait.is_stable ||
            table_find(&holders, &(struct holder){row}) != NO_ROW)
            add_thread(&finding, graph, row, first_blocker(graph, row), NO_ROW);
    }
    table_clear(&holders);
    return finding_send(&finding);
}

void note_stall(const struct wait_graph *graph, uint32_t waiter)
{
    uint32_t chain[MAX_STALL_CHAIN];
    const size_t count = wait_graph_chain(graph, waiter, chain, MAX_STALL_CHAIN);
    struct finding_builder finding;

    if (!finding_open(&finding, NOTE_STALL, CAUSE_USUAL, key_of_wait(graph, waiter)))
        return;
    for (size_t i = 0; i < count; i++)
        add_thread(&finding, graph, chain[i], first_blocker(graph, chain[i]),
                   i ? chain[i - 1] : NO_ROW);
    finding_send(&finding);
}
