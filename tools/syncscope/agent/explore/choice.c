#include "agent/explore/choice.h"

#include "agent/explore/ending.h"
#include "agent/explore/exhaustive.h"
#include "agent/explore/plan.h"
#include "agent/explore/polling.h"
#include "agent/explore/strategy.h"
#include "agent/explore/trace.h"
#include "agent/explore/unusual_wakes.h"
#include "agent/explore/wait_condition.h"

#define NO_CHOICE UINT32_MAX

static void count_step(struct explored_thread *self)
{
    const uint32_t steps = run_steps() + (self->next.operation == OP_SPIN ? STEPS_PER_SPIN : 1);

    self->points++;
    atomic_store_explicit(&control_block->result.steps, steps, memory_order_relaxed);
    if (steps > control_block->request.max_steps) {
        polling_note_limit();
        end_run(ENDS_ENDLESS);
    }
}

/* `options` gets the number of threads that can run or time out. */
static uint32_t default_choice(const struct explored_thread *self, enum yield_hint hint,
                               uint32_t *options)
{
    const struct explored_thread *first = NULL;
    const struct explored_thread *first_after_self = NULL;
    const struct explored_thread *first_to_time_out = NULL;

    *options = 0;
    for (uint32_t i = 0; i < thread_table.count; i++) {
        const struct explored_thread *thread = thread_table.alive[i];

        if (thread_can_run(thread)) {
            if (!first)
                first = thread;
            if (!first_after_self && thread->number > self->number)
                first_after_self = thread;
            ++*options;
        } else if (thread->wait->deadline != NO_DEADLINE) {
            if (!first_to_time_out || thread->wait->deadline < first_to_time_out->wait->deadline)
                first_to_time_out = thread;
            ++*options;
        }
    }
    if (!self->ended && hint == HINT_NONE && thread_can_run(self))
        return thread_choice(self->number, WAKES_NORMALLY);
    if (first)
        return thread_choice((first_after_self ? first_after_self : first)->number, WAKES_NORMALLY);
    return first_to_time_out ? thread_choice(first_to_time_out->number, WAKES_BY_TIMEOUT)
                             : NO_CHOICE;
}

/* Returns NULL if that choice cannot be made now. */
static struct explored_thread *chosen_thread(uint32_t choice)
{
    struct explored_thread *thread = thread_table_find_number(choice / WAKE_REASON_COUNT);

    return thread && thread_can_wake(thread, choice % WAKE_REASON_COUNT) ? thread : NULL;
}

static bool is_searching(void)
{
    return control_block->request.seed && run_steps() > control_block->request.planned_steps &&
           plan_may_deviate();
}

struct explored_thread *choose_thread(struct explored_thread *self)
{
    const enum operation operation = self->next.operation;
    uint32_t options;

    count_step(self);

    const enum yield_hint hint = polling_note_step(self);
    const uint32_t by_default = default_choice(self, hint, &options);
    const struct deviation *planned = plan_find(self, operation);
    uint32_t choice = planned ? planned->choice : by_default;
    if (by_default == NO_CHOICE)
        end_run(ENDS_HUNG);
    control_block->result.choices += options > 1;
    /* With one option there is still a choice if some thread is blocked: it may wake early. */
    if (is_searching() && (options > 1 || thread_table.count > options || self->wait))
        choice = strategy_choose_thread(self, hint, by_default);
    if (exhaustive_is_logging())
        choice = exhaustive_choose_thread(self, by_default);

    struct explored_thread *next = chosen_thread(choice);
    if (!next) {
        plan_note_divergence();
        choice = by_default;
        next = chosen_thread(choice);
    }
    if (choice != by_default)
        plan_record(self, operation, choice);
    next->wake_reason = choice % WAKE_REASON_COUNT;
    if (planned)
        unusual_wakes_count_planned(next, next->wake_reason);
    strategy_note_chosen(next);
    if (next->wake_reason == WAKES_BY_TIMEOUT)
        virtual_now = next->wait->deadline;
    if (next != self || next->wake_reason != WAKES_NORMALLY)
        trace_note_switch(self, next, hint != HINT_NONE, choice != by_default);
    return next;
}

uint32_t choose_option(enum operation operation, uint32_t count)
{
    struct explored_thread *self = current_thread;
    const bool was_busy = thread_enter_scheduler();

    self->next.operation = operation;
    count_step(self);

    const struct deviation *planned = plan_find(self, operation);
    uint32_t choice = planned ? planned->choice : 0;
    if (is_searching())
        choice = strategy_choose_option(operation, count);
    if (exhaustive_is_logging())
        choice = exhaustive_choose_option(operation, count);
    if (choice >= count) {
        plan_note_divergence();
        choice = 0;
    }
    if (choice) {
        plan_record(self, operation, choice);
        trace_note_switch(self, self, false, true);
    }
    thread_set_in_scheduler(self, was_busy);
    return choice;
}
