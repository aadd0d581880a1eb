#include "agent/explore/trace.h"

#include <sys/prctl.h>

#include "agent/check/emit.h"
#include "agent/check/tasks.h"

enum {
    FEW_SWITCHES = 30, /* a trace with more than this lists only the deviations */
    MAX_SWITCHES = 200,
};

struct thread_switch {
    enum event_kind event_kind; /* why the thread stopped */
    struct thread_identity who;
    uint32_t next;              /* the number of the thread that ran next */
    enum event_kind wake_event; /* why that one woke, or EVENT_KIND_COUNT if it did so normally */
    const struct stack *stack;
    bool is_deviation;
    struct store_origin unseen; /* the store that a stale access did not see, or all zero */
    struct missing_order missing;
};

static struct trace {
    struct thread_switch switches[MAX_SWITCHES];
    size_t count;
    int32_t unlisted;
    bool is_long; /* it has passed FEW_SWITCHES */
    bool is_sent;
} trace;

static enum event_kind event_kind_of(const struct explored_thread *self, bool yields)
{
    switch (self->next.operation) {
    case OP_END:
        return self->ended ? EVENT_ENDS : EVENT_IS_PREEMPTED_AT_END;
    case OP_BLOCK:
        return EVENT_BLOCKS;
    case OP_SPIN:
        return EVENT_SPINS;
    case OP_AFTER:
        return EVENT_IS_PREEMPTED_AFTER;
    case OP_PICK_WAITER:
        return EVENT_WAKES_A_LATER_WAITER;
    case OP_PICK_VALUE:
        return EVENT_READS_STALE;
    case OP_PICK_PLACE:
        return EVENT_STORES_EARLY;
    case OP_PICK_FAILURE:
        return EVENT_FAILS_SPURIOUSLY;
    case OP_YIELD:
        return EVENT_YIELDS;
    default:
        return yields ? EVENT_ENDS_TURN : EVENT_IS_PREEMPTED;
    }
}

static void keep_only_deviations(void)
{
    size_t kept = 0;

    for (size_t at = 0; at < trace.count; at++) {
        if (trace.switches[at].is_deviation)
            trace.switches[kept++] = trace.switches[at];
    }
    trace.unlisted += (int32_t)(trace.count - kept);
    trace.count = kept;
    trace.is_long = true;
}

void trace_note_switch(const struct explored_thread *self, const struct explored_thread *next,
                       bool yields, bool is_deviation)
{
    static const enum event_kind wake_events[WAKE_REASON_COUNT] = {
        EVENT_KIND_COUNT, EVENT_TIMES_OUT, EVENT_WAKES_SPURIOUSLY, EVENT_IS_INTERRUPTED};
    struct guard guard;

    if (!control_block->request.reports || !guard_enter(&guard))
        return;
    if (trace.count == FEW_SWITCHES && !trace.is_long)
        keep_only_deviations();
    if ((trace.is_long && !is_deviation) || trace.count == MAX_SWITCHES) {
        trace.unlisted++;
    } else {
        struct thread_switch *entry = &trace.switches[trace.count++];

        *entry = (struct thread_switch){
            .event_kind = event_kind_of(self, yields),
            .who = {.id = thread_kernel_id(self)},
            .next = next->number,
            .wake_event = self->next.operation >= OP_PICK_WAITER ? EVENT_KIND_COUNT
                                                                 : wake_events[next->wake_reason],
            .stack = self->ended ? NULL : stack_capture(0),
            .is_deviation = is_deviation,
        };
        (void)prctl(PR_GET_NAME, entry->who.name);
    }
    guard_leave(&guard);
}

void trace_note_unseen_store(const struct store_origin *store)
{
    if (trace.count == 0 || trace.count == MAX_SWITCHES)
        return;
    trace.switches[trace.count - 1].unseen = *store;
    trace.switches[trace.count - 1].missing = missing_order_find(store->thread, store->epoch);
}

void trace_add_order(struct finding_builder *finding, enum event_kind kind, struct atomic_site site)
{
    if (site.stack)
        finding_add_atomic(finding, kind, site.stack, site.modifies);
}

/*
 * Looked up only when the trace is sent, because a thread has no id until it has run. The name of
 * one that has since exited comes from its last switch.
 */
struct thread_identity trace_identity_of(uint32_t number)
{
    struct thread_identity who = {.id = control_block->thread_ids[number]};

    for (size_t at = 0; at < trace.count; at++) {
        if (trace.switches[at].who.id == who.id)
            who = trace.switches[at].who;
    }
    task_read_name(&who);
    return who;
}

void trace_send(void)
{
    struct finding_builder finding;

    if (!control_block->request.reports || trace.is_sent ||
        !finding_open(&finding, NOTE_SCHEDULE, CAUSE_USUAL, 0))
        return;
    trace.is_sent = true;
    for (const struct thread_switch *entry = trace.switches; entry < trace.switches + trace.count;
         entry++) {
        finding_begin_thread(&finding, EVENT_THREAD, entry->who);
        finding_add_event(&finding, entry->event_kind, NULL, (struct lock_mode){0}, entry->stack,
                          trace_identity_of(entry->next));
        if (entry->unseen.thread)
            finding_add_event(&finding, EVENT_STORES, NULL, (struct lock_mode){0},
                              entry->unseen.stack, trace_identity_of(entry->unseen.thread->number));
        trace_add_order(&finding, EVENT_LACKS_RELEASE, entry->missing.release);
        trace_add_order(&finding, EVENT_LACKS_ACQUIRE, entry->missing.acquire);
        if (entry->wake_event != EVENT_KIND_COUNT)
            finding_begin_thread(&finding, entry->wake_event, trace_identity_of(entry->next));
    }
    control_block->result.unlisted_switches = trace.unlisted;
    finding_send(&finding);
}
