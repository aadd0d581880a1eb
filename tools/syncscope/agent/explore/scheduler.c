#include "agent/explore/scheduler.h"

#include "agent/check/tasks.h"
#include "agent/explore/choice.h"
#include "agent/explore/ending.h"
#include "agent/explore/handoff.h"
#include "agent/explore/happens_before.h"
#include "agent/explore/instrumented_code.h"
#include "agent/explore/plan.h"
#include "agent/explore/polling.h"
#include "agent/explore/store_buffer.h"
#include "agent/explore/strategy.h"
#include "agent/real.h"
#include "agent/registry.h"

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

void scheduler_point(enum operation operation, const volatile void *address)
{
    struct explored_thread *self = current_thread;
    const int saved_errno = errno;

    thread_set_in_scheduler(self, true);
    instrumented_note_call();
    self->next = (struct step){operation, address};
    if (operation < OP_READ)
        scheduler_calls++;
    if (fences_before_switch(operation))
        store_buffer_drain();
    reschedule(self);
    if (is_fencing_call(operation))
        store_buffer_drain();
    if (operation == OP_WAIT || operation == OP_WAKE)
        hb_kernel_fence();
    thread_set_in_scheduler(self, false);
    if (operation != OP_BLOCK) /* scheduler_block() must end the wait first */
        deliver_cancellation(self);
    errno = saved_errno;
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
    deliver_cancellation(self);
    if (self->wake_reason != WAKES_NORMALLY)
        return self->wake_reason;
    if (wait_condition_holds(wait)) {
        polling_note_wake();
        return WAKES_NORMALLY;
    }
    return virtual_now >= wait->deadline ? WAKES_BY_TIMEOUT : WAKES_SPURIOUSLY;
}

void scheduler_block_until(bool (*is_met)(const volatile void *object), const volatile void *object)
{
    while (!is_met(object))
        (void)scheduler_block(&(struct wait_condition){object, is_met, .deadline = NO_DEADLINE});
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
    control_block->thread_ids[self->number] = gettid();
    handoff_wait(self);
    thread_set_in_scheduler(self, false);
    deliver_cancellation(self);
}

/* It runs at the last stage of a thread's exit, so the program's key destructors are explored. */
static void on_thread_exit(void)
{
    struct explored_thread *self = current_thread;

    if (!self)
        return;
    thread_set_in_scheduler(self, true);
    self->next = (struct step){OP_END, NULL};
    /* The end of a thread is a fence, and other threads may run just before it. */
    if (store_buffer_has_stores())
        reschedule(self);
    store_buffer_drain();
    instrumented_note_call();
    scheduler_calls++;
    hb_release((const void *)self->handle, false);
    thread_table_remove(self);
    polling_note_wake();
    if (thread_table.count) {
        struct explored_thread *next = choose_thread(self);

        polling_note_switch(next);
        handoff_at_exit(self, next);
    }
    current_thread = NULL;
}

void scheduler_start(void)
{
    registry_on_exit(EXIT_FINAL, on_thread_exit);
    strategy_start(control_block->request.seed, control_block->request.default_choices);

    struct explored_thread *self = scheduler_add_thread();
    self->handle = pthread_self();
    self->processors = control_block->shown_processors;
    atomic_store_explicit(&self->may_run, true, memory_order_relaxed);
    scheduler_enter(self);
}
