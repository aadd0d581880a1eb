/* Turns a cycle of the lock-order graph into a finding. */
#include "agent/check/order_findings.h"

#include "agent/check/emit.h"
#include "agent/check/second_thread.h"
#include "agent/check/tasks.h"

static const struct thread_identity nobody;

static void add_step(struct finding_builder *finding, const struct order_step *step)
{
    struct thread_identity who = step->who;

    task_read_name(&who);
    finding_begin_thread(finding, EVENT_THREAD, who);
    finding_add_event(finding, EVENT_HOLDS, object_address(step->from),
                      object_mode(step->from, step->from_reads), step->held_at, nobody);
    finding_add_event(finding, EVENT_TAKES, object_address(step->to),
                      object_mode(step->to, step->to_reads), step->taken_at, nobody);
}

/* Cycles through the same set of call sites are one bug, however long each is. */
static uint64_t key_of_sites(const struct order_step *steps, size_t count, size_t *site_pairs)
{
    struct site_pair {
        uint64_t key;
    };
    struct table seen = TABLE_OF(struct site_pair);
    uint64_t sum = 0;

    *site_pairs = 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t key = key_of_stacks(steps[i].held_at, steps[i].taken_at);

        if (table_find(&seen, &key) != NO_ROW)
            continue;
        (void)table_intern(&seen, &key);
        sum += key;
        ++*site_pairs;
    }
    table_clear(&seen);
    return sum;
}

/*
 * A process with one thread cannot deadlock through its lock order, so it gets only a note. The
 * exception is a cycle whose edges all come from one pair of call sites: that code takes its locks
 * in whatever order its data gives, so any second caller of it can deadlock.
 */
static void report_steps(const struct order_step *steps, size_t count, enum cause cause)
{
    size_t site_pairs;
    const uint64_t key = key_of_sites(steps, count, &site_pairs);
    const bool is_only_note = !second_thread_has_existed() && !(count > 1 && site_pairs == 1);
    struct finding_builder finding;

    if (!finding_open_as_note(&finding, FINDING_LOCK_ORDER, cause, key,
                              is_only_note ? CAUSE_ONE_THREAD : CAUSE_USUAL))
        return;
    for (size_t i = 0; i < count; i++)
        add_step(&finding, &steps[i]);
    finding_send(&finding);
    if (is_only_note)
        second_thread_announce_when_started();
}

void report_cycle(const struct order_step *steps, size_t count)
{
    report_steps(steps, count, CAUSE_USUAL);
}

void report_reread(struct checked_thread *thread, const struct hold *held, const struct hold *taken)
{
    report_steps(&(struct order_step){held->object, taken->object, held->site, taken->site,
                                      thread->who, true, true},
                 1, CAUSE_REREAD);
}
