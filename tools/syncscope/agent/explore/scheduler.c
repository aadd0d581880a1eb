#include "agent/explore/scheduler.h"

#include "agent/check/tasks.h"
#include "agent/explore/choice.h"
#include "agent/explore/ending.h"
#include "agent/explore/exhaustive.h"
#include "agent/explore/handoff.h"
#include "agent/explore/happens_before.h"
#include "agent/explore/instrumented_code.h"
#include "agent/explore/loops.h"
#include "agent/explore/plan.h"
#include "agent/explore/polling.h"
#include "agent/explore/signal_delivery.h"
#include "agent/explore/store_buffer.h"
#include "agent/explore/strategy.h"
#include "agent/real.h"
#include "agent/registry.h"
#include "agent/signals.h"
#include "agent/stack_bounds.h"

uint32_t scheduler_calls;

/*
 * A thread cancels itself, on request, when it next runs. If the requester called pthread_cancel,
 * an asynchronous cancellation would make two threads run at once.
 */
static void deliver_cancellation(struct explored_thread *self)
{
    if (self->cancel_pending) {
        self->cancel_pending = false;
        (void)REAL(pthread_cancel)(self->handle);
    }
}

static void reschedule(struct explored_thread *self)
{
    struct explored_thread *next = choose_thread(self);

    if (next != self) {
        polling_note_switch(next);
        handoff_to(next);
        handoff_wait(self);
    }
}

/*
 * Whether the thread's stores must be visible before any other thread runs. A wake is included
 * because it may follow a release in uninstrumented code, which the memory model has not seen.
 */
static bool fences_before_switch(enum operation operation)
{
    return operation == OP_BLOCK || operation == OP_SPIN || operation == OP_WAKE;
}

/* Whether the operation is a libc or kernel call, each of which has a full fence in it. */
static bool is_fencing_call(enum operation operation)
{
    return operation >= OP_LOCK && operation <= OP_AFTER;
}

/* A thread acts on a signal before its step, unless it is blocked and must first end its wait. */
void scheduler_step(struct step step)
{
    struct explored_thread *self = current_thread;
    const int saved_errno = errno;
    const void *frame = __builtin_frame_address(0);

    thread_set_in_scheduler(self, true);
    instrumented_note_call();
    self->next = step;
    self->stack_pointer = stack_is_own(frame) ? (uintptr_t)frame : 0;
    if (step.operation < OP_READ)
        scheduler_calls++;
    if (fences_before_switch(step.operation))
        store_buffer_drain();
    reschedule(self);
    if (is_fencing_call(step.operation))
        store_buffer_drain();
    thread_set_in_scheduler(self, false);
    if (step.operation != OP_BLOCK) {
        if (self->pending_signals)
            (void)signals_deliver();
        deliver_cancellation(self);
    }
    loops_clear_stack();
    errno = saved_errno;
}

void scheduler_point(enum operation operation, const volatile void *address)
{
    scheduler_step((struct step){operation, .address = address});
}

void scheduler_point_in_kernel(enum operation operation, const volatile void *address)
{
    scheduler_step((struct step){operation, .address = address});
    hb_kernel_fence();
    footprint_order(STATE_OF_KERNEL);
    footprint_read(STATE_OF_TIME, 1);
}

void scheduler_point_for_signals(void)
{
    if (thread_is_controlled() && !run_is_of_version_1() && program_has_set_handler())
        scheduler_point_in_kernel(OP_WAIT, NULL);
}

void scheduler_point_at_exit(void)
{
    if (control_block->conditions.exact_steps && thread_is_controlled() &&
        run_process() == getpid())
        scheduler_point(OP_END, NULL);
}

void scheduler_fence(void)
{
    if (store_buffer_has_stores())
        scheduler_point(OP_FENCE, NULL);
    store_buffer_drain();
}

static bool is_shared_memory(const volatile void *address)
{
    struct guard guard;
    bool shared = false;

    if (guard_enter(&guard)) {
        shared = is_in_shared_mapping(address) == ANSWER_YES;
        guard_leave(&guard);
    }
    return shared;
}

enum wake_reason scheduler_block(struct wait_condition *wait)
{
    struct explored_thread *self = current_thread;

    /* A child process is not controlled, so a wait that it might end cannot be simulated. */
    if (control_block->result.has_forked && wait->address && is_shared_memory(wait->address))
        end_run(STOPS_FOR_SHARED_WAIT);
    wait_condition_begin(self, wait);
    scheduler_point(OP_BLOCK, wait->address);
    self->wait = NULL;

    const enum wake_reason reason = self->wake_reason != WAKES_NORMALLY && !wait->woken
                                        ? self->wake_reason
                                    : wait_condition_holds(wait)    ? WAKES_NORMALLY
                                    : virtual_now >= wait->deadline ? WAKES_BY_TIMEOUT
                                                                    : WAKES_SPURIOUSLY;
    const bool is_cut_short = wait->is_cut_short && !wait->woken;
    const bool restarts = !self->pending_signals || signals_deliver();

    deliver_cancellation(self);
    if (reason == WAKES_NORMALLY)
        polling_note_wake();
    return is_cut_short && (!restarts || wait->never_restarts) ? WAKES_BY_SIGNAL : reason;
}

void scheduler_block_until(bool (*is_met)(const volatile void *object), const volatile void *object)
{
    while (!is_met(object)) {
        (void)scheduler_block(&(struct wait_condition){object, is_met, .deadline = NO_DEADLINE});
        footprint_cover_all(); /* it is rare, and the predicate may read anything */
    }
}

uint32_t scheduler_wake(enum queue queue, const volatile void *address, uint32_t limit,
                        uint32_t bits)
{
    uint32_t woken = 0;

    for (; woken < limit; woken++) {
        struct wait_condition *const *waiters;
        const uint32_t count = queue_list(queue, address, bits, &waiters);

        if (count == 0)
            break;
        /* There is nothing to choose if all of them will be woken. */
        struct wait_condition *wait =
            waiters[count > limit - woken ? choose_option(OP_PICK_WAITER, count) : 0];
        wait->woken = true;
        footprint_write(state_of_queue(address), 1);
        footprint_order(&wait->thread->wait);
        footprint_note_effect(wait->thread);
        /* A condvar's waiter is ordered only by its mutex, since it may wake spuriously. */
        if (queue != QUEUE_CONDVAR)
            hb_hand_over(wait->thread);
    }
    polling_note_progress();
    return woken;
}

struct explored_thread *scheduler_add_thread(void)
{
    struct explored_thread *thread = thread_table_add();

    if (!thread)
        end_run(STOPS_FOR_THREAD_COUNT);
    thread->in_scheduler = true;
    if (current_thread) {
        instrumented_note_call();
        hb_hand_over(thread);
        footprint_write(&thread->wait, 1);
        thread->is_in_unseen_code = current_thread->is_in_unseen_code;
    }
    plan_add_thread(thread);
    strategy_add_thread(thread);
    return thread;
}

void scheduler_enter(struct explored_thread *self)
{
    (void)registry_watch_exit();
    current_thread = self;
    if (!self->stack_base)
        self->stack_base = (uintptr_t)__builtin_frame_address(0);
    control_block->thread_ids[self->number] = gettid();
    handoff_wait(self);
    thread_set_in_scheduler(self, false);
    if (self->pending_signals)
        (void)signals_deliver();
    deliver_cancellation(self);
}

/* It runs at the last stage of a thread's exit, so the program's key destructors are explored. */
static void on_thread_exit(void)
{
    struct explored_thread *self = current_thread;

    if (!self)
        return;
    thread_set_in_scheduler(self, true);
    self->next = (struct step){.operation = OP_END};
    /* The end of a thread is a fence, and other threads may run just before it. */
    if (store_buffer_has_stores())
        reschedule(self);
    store_buffer_drain();
    instrumented_note_call();
    scheduler_calls++;
    footprint_enable((const void *)self->handle, true);
    footprint_enable(self, true);
    hb_release((const void *)self->handle, false);
    thread_table_remove(self);
    polling_note_wake();
    if (thread_table.count) {
        struct explored_thread *next = choose_thread(self);

        polling_note_switch(next);
        handoff_at_exit(self, next);
    } else {
        exhaustive_end_run(self);
    }
    current_thread = NULL;
}

void scheduler_start(void)
{
    extern void *__libc_stack_end;

    registry_on_exit(EXIT_FINAL, on_thread_exit);
    strategy_start(control_block->request.seed, control_block->request.default_choices);

    struct explored_thread *self = scheduler_add_thread();
    self->handle = pthread_self();
    self->stack_base = (uintptr_t)__libc_stack_end;
    self->processors = control_block->shown_processors;
    atomic_store_explicit(&self->may_run, true, memory_order_relaxed);
    scheduler_enter(self);
    exhaustive_start();
}
