#include "agent/explore/scheduler.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#include "agent/check/tasks.h"
#include "agent/explore/buffers.h"
#include "agent/explore/genuine.h"
#include "agent/explore/plan.h"
#include "agent/explore/run.h"
#include "agent/explore/strategy.h"
#include "agent/explore/trace.h"
#include "agent/signals.h"

enum {
    /* A thread that looks so often at one place, and changes nothing, seems to spin. */
    LOOKS_OF_A_SPIN = 4,
    /* One that polls under a lock does change things. */
    LONGEST_TURN = 1000,
    /* A spin with no call takes about so much longer to find, and so uses up a run's steps sooner.
     */
    STEPS_OF_A_SPIN = 1000,
    /* Time passes for threads that poll: a microsecond at first, and twice that every few polls. */
    FIRST_TICK = 1000,
    POLLS_TO_DOUBLE = 8,
    MOST_DOUBLINGS_FOR_CLOCK = 14, /* 16 ms */
    MOST_DOUBLINGS_FOR_YIELD = 24, /* 17 s */
    /* Threads that have polled so often, with no wake, are waiting for a long timeout. */
    IDLE_POLLS = 50000,
    /* A turn that only comes to its limit may be real work. So a million such steps are as many. */
    POLLS_OF_A_LONG_TURN = 50,
};

/* A second, less what a program loses by rounding, or by reading the clock twice. */
#define LONG_TIMEOUT INT64_C(999500000)

#define NOBODY UINT32_MAX

struct stage stage;
AGENT_THREAD_LOCAL struct explored_thread *this_actor;

static uint32_t turn_length, polls, weighted_polls;
static const struct explored_thread
    *dying; /* a thread that has handed on, but may still be in libc */

bool actor_can_wake(const struct explored_thread *actor, enum waking waking)
{
    const struct hindrance *hindrance = actor->hindrance;

    if (waking == WAKES_NORMALLY || actor_can_run(actor))
        return waking == WAKES_NORMALLY && actor_can_run(actor);
    if (waking == WAKES_BY_TIMEOUT)
        return hindrance->deadline != NO_DEADLINE;
    if (is_futex_queue(hindrance->queue))
        return true;
    return waking == WAKES_SPURIOUSLY ? hindrance->queue == QUEUE_CONDVAR
                                      : hindrance->interruptible &&
                                            program_has_handler(hindrance->deadline == NO_DEADLINE);
}

int64_t first_long_deadline(void)
{
    int64_t first = NO_DEADLINE;

    for (uint32_t i = 0; i < stage.alive_count; i++) {
        const struct hindrance *hindrance = stage.alive[i]->hindrance;

        if (hindrance && hindrance->is_long && !hindrance->woken &&
            hindrance->deadline > stage.now && hindrance->deadline < first)
            first = hindrance->deadline;
    }
    return first;
}

/* Until the polling is idle, all of it together uses up less than a quarter of a long timeout. */
static void let_time_pass(unsigned most_doublings, uint32_t weight)
{
    const unsigned doublings = polls++ / POLLS_TO_DOUBLE;
    const int64_t tick = (int64_t)FIRST_TICK
                         << (doublings < most_doublings ? doublings : most_doublings);
    const int64_t most = (weighted_polls += weight) < IDLE_POLLS
                             ? (first_long_deadline() - stage.now) / IDLE_POLLS / 4
                             : tick;

    stage.now += tick < most ? tick : most;
}

static void note_wake(void)
{
    polls = weighted_polls = 0;
}

int64_t scheduler_read_clock(void)
{
    scheduler_point(OP_CLOCK, &stage.now);
    let_time_pass(MOST_DOUBLINGS_FOR_CLOCK, 1);
    return this_actor->last_reading = stage.now;
}

static bool looks_again(struct explored_thread *self)
{
    const uint32_t known = self->look_count < RECENT_STEPS ? self->look_count : RECENT_STEPS;

    for (struct look *look = self->looks; look < self->looks + known; look++) {
        if (look->address == self->next.address)
            return ++look->times % LOOKS_OF_A_SPIN == 0;
    }
    self->looks[self->look_count++ % RECENT_STEPS] = (struct look){self->next.address, 1};
    return false;
}

static enum urge urge_of(struct explored_thread *self)
{
    switch (self->next.operation) {
    case OP_YIELD:
    case OP_SPIN:
        return URGE_YIELDS;
    case OP_CLOCK:
    case OP_LOCK:
    case OP_WAIT:
    case OP_READ:
    case OP_LOAD:
    case OP_MODIFY:
        if (looks_again(self) && turn_length < LONGEST_TURN)
            return URGE_LOOKS_AGAIN;
        break;
    default:
        break;
    }
    return turn_length < LONGEST_TURN ? URGE_NONE : URGE_YIELDS;
}

/* `options` gets the number of threads that could be chosen. */
static uint32_t usual_choice(const struct explored_thread *self, enum urge urge, uint32_t *options)
{
    const struct explored_thread *first = NULL;
    const struct explored_thread *after = NULL;
    const struct explored_thread *sleeper = NULL;

    *options = 0;
    for (uint32_t i = 0; i < stage.alive_count; i++) {
        const struct explored_thread *actor = stage.alive[i];

        if (actor_can_run(actor)) {
            first = first ? first : actor;
            after = after || actor->number <= self->number ? after : actor;
            ++*options;
        } else if (actor->hindrance->deadline != NO_DEADLINE) {
            sleeper = sleeper && sleeper->hindrance->deadline <= actor->hindrance->deadline
                          ? sleeper
                          : actor;
            ++*options;
        }
    }
    if (!self->ended && urge == URGE_NONE && actor_can_run(self))
        return choice_of(self, WAKES_NORMALLY);
    if (first)
        return choice_of(after ? after : first, WAKES_NORMALLY);
    return sleeper ? choice_of(sleeper, WAKES_BY_TIMEOUT) : NOBODY;
}

/* NULL if that choice cannot be made now. */
static struct explored_thread *actor_for(uint32_t choice)
{
    for (uint32_t i = 0; i < stage.alive_count; i++) {
        if (stage.alive[i]->number == choice / WAKING_COUNT)
            return actor_can_wake(stage.alive[i], choice % WAKING_COUNT) ? stage.alive[i] : NULL;
    }
    return NULL;
}

static void count_step(struct explored_thread *self)
{
    _Atomic uint32_t *steps = &stage.control->result.steps;
    const uint32_t step = atomic_load_explicit(steps, memory_order_relaxed) +
                          (self->next.operation == OP_SPIN ? STEPS_OF_A_SPIN : 1);

    self->points++;
    atomic_store_explicit(steps, step, memory_order_relaxed);
    if (step > stage.control->request.max_steps)
        run_end(ENDS_ENDLESS);
}

static struct explored_thread *choose(struct explored_thread *self)
{
    const enum operation operation = self->next.operation;
    const enum urge urge = urge_of(self);
    uint32_t options;

    count_step(self);
    turn_length = urge == URGE_YIELDS ? 0 : turn_length + 1;
    if (urge != URGE_NONE)
        let_time_pass(urge == URGE_YIELDS ? MOST_DOUBLINGS_FOR_YIELD : MOST_DOUBLINGS_FOR_CLOCK,
                      operation == OP_SPIN                           ? STEPS_OF_A_SPIN
                      : urge == URGE_YIELDS && operation != OP_YIELD ? POLLS_OF_A_LONG_TURN
                                                                     : 1);

    const uint32_t usual = usual_choice(self, urge, &options);
    const struct deviation *planned = plan_find(self, operation);
    uint32_t choice = planned ? planned->choice : usual;
    if (usual == NOBODY)
        run_end(ENDS_HUNG);
    stage.control->result.choices += options > 1;
    if (stage.control->request.seed &&
        (options > 1 || stage.alive_count > options || self->hindrance) && plan_has_room())
        choice = strategy_choose(self, urge, usual);

    struct explored_thread *next = actor_for(choice);
    if (!next) {
        plan_go_off_course();
        next = actor_for(choice = usual);
    }
    if (choice != usual)
        plan_record(self, operation, choice);
    next->waking = choice % WAKING_COUNT;
    if (next->waking == WAKES_BY_TIMEOUT)
        stage.now = next->hindrance->deadline;
    if (next != self || next->waking != WAKES_NORMALLY)
        story_note_switch(self, next, urge != URGE_NONE, choice != usual);
    return next;
}

static void hand_to(struct explored_thread *next)
{
    turn_length = 0;
    next->look_count = 0;
    /* Pairs with the acquire in await_turn(). */
    atomic_store_explicit(&next->baton, true, memory_order_release);
    genuine_futex(&next->baton, FUTEX_WAKE_PRIVATE, 1);
}

/* The main thread stays as a zombie, but the kernel clears the id that glibc has for it. */
static bool has_gone(const struct explored_thread *actor)
{
    clockid_t unused;

    return actor->number == 0 ? pthread_getcpuclockid(actor->handle, &unused) != 0
                              : tgkill(getpid(), stage.control->thread_ids[actor->number], 0) != 0;
}

/* What a dying thread frees must not depend on the kernel's scheduling. */
static void await_turn(struct explored_thread *self)
{
    /* Pairs with the release in hand_to(). */
    while (!atomic_load_explicit(&self->baton, memory_order_acquire))
        genuine_futex(&self->baton, FUTEX_WAIT_PRIVATE, false);
    atomic_store_explicit(&self->baton, false, memory_order_relaxed);
    atomic_store_explicit(&stage.control->result.runner, stage.control->thread_ids[self->number],
                          memory_order_relaxed);
    while (dying && !has_gone(dying))
        (void)GENUINE(syscall)(SYS_sched_yield);
    dying = NULL;
}

static void set_inside(struct explored_thread *self, bool inside)
{
    atomic_signal_fence(memory_order_seq_cst); /* both pair with a handler's scheduler_controls() */
    self->inside = inside;
    atomic_signal_fence(memory_order_seq_cst);
}

/* Another thread only asks, since an asynchronous cancellation would run this one out of turn. */
static void deliver_cancellation(struct explored_thread *self)
{
    if (self->cancelled) {
        self->cancelled = false;
        (void)GENUINE(pthread_cancel)(self->handle);
    }
}

static void offer_turn(struct explored_thread *self)
{
    struct explored_thread *next = choose(self);

    if (next != self) {
        hand_to(next);
        await_turn(self);
    }
}

void scheduler_point(enum operation operation, const volatile void *address)
{
    struct explored_thread *self = this_actor;
    const int saved_errno = errno;

    set_inside(self, true);
    self->next = (struct step){operation, address};
    /* A wake may follow a release that we did not see. */
    if (operation == OP_BLOCK || operation == OP_SPIN || operation == OP_WAKE)
        buffers_drain(self);
    offer_turn(self);
    /* Each of these calls has a full fence in it. */
    if (operation >= OP_LOCK && operation <= OP_AFTER)
        buffers_drain(self);
    set_inside(self, false);
    if (operation != OP_BLOCK)
        deliver_cancellation(self);
    errno = saved_errno;
}

void scheduler_fence(void)
{
    if (buffers_hold(this_actor))
        scheduler_point(OP_FENCE, NULL);
    buffers_drain(this_actor);
}

static bool is_shared(const volatile void *address)
{
    struct guard guard;
    bool shared = false;

    if (guard_enter(&guard)) {
        shared = is_in_shared_mapping(address) == ANSWER_YES;
        guard_leave(&guard);
    }
    return shared;
}

/*
 * An absolute deadline comes of a reading of the clock, and other threads may have moved that on
 * since. A wait that goes on after a spurious wake has the same deadline as before.
 */
static bool is_long_wait(struct explored_thread *self, int64_t deadline)
{
    const int64_t began =
        stage.now - self->last_reading < LONG_TIMEOUT / 2 ? self->last_reading : stage.now;

    if (!stage.control->conditions.long_timeouts_wait || deadline == NO_DEADLINE)
        return false;
    if (deadline > began && deadline - began >= LONG_TIMEOUT)
        self->long_deadline = deadline;
    return deadline == self->long_deadline;
}

enum waking scheduler_block(struct hindrance *hindrance)
{
    struct explored_thread *self = this_actor;

    if (stage.control->result.has_forked && hindrance->address && is_shared(hindrance->address))
        run_end(STOPS_FOR_SHARED_WAIT);
    hindrance->woken = false;
    hindrance->is_long = is_long_wait(self, hindrance->deadline);
    hindrance->since = atomic_load_explicit(&stage.control->result.steps, memory_order_relaxed);
    self->hindrance = hindrance;
    scheduler_point(OP_BLOCK, hindrance->address);
    self->hindrance = NULL;
    deliver_cancellation(self);
    if (self->waking != WAKES_NORMALLY)
        return self->waking;
    if (hindrance->woken || (hindrance->is_over && hindrance->is_over(hindrance->address))) {
        note_wake();
        return WAKES_NORMALLY;
    }
    return stage.now >= hindrance->deadline ? WAKES_BY_TIMEOUT : WAKES_SPURIOUSLY;
}

uint32_t scheduler_pick(enum operation operation, uint32_t count)
{
    struct explored_thread *self = this_actor;

    set_inside(self, true);
    self->next.operation = operation;
    count_step(self);

    const struct deviation *planned = plan_find(self, operation);
    uint32_t choice = planned ? planned->choice : 0;
    if (stage.control->request.seed && plan_has_room())
        choice = strategy_pick(operation, count);
    if (choice >= count) {
        plan_go_off_course();
        choice = 0;
    }
    if (choice) {
        plan_record(self, operation, choice);
        story_note_switch(self, self, false, true);
    }
    set_inside(self, false);
    return choice;
}

/* The one in that place in the queue, or NULL. `count` gets the length of the queue. */
static struct hindrance *waiter_at(const struct hindrance *like, uint32_t place, uint32_t *count)
{
    static struct hindrance *waiters[MAX_EXPLORED_THREADS];

    *count = 0;
    for (uint32_t i = 0; i < stage.alive_count; i++) {
        struct hindrance *waiter = stage.alive[i]->hindrance;
        uint32_t at = *count;

        if (!waiter || waiter->woken || waiter->queue != like->queue ||
            waiter->address != like->address ||
            (is_futex_queue(waiter->queue) && !(waiter->bits & like->bits)))
            continue;
        for (++*count; at > 0 && waiters[at - 1]->since > waiter->since; at--)
            waiters[at] = waiters[at - 1];
        waiters[at] = waiter;
    }
    return place < *count ? waiters[place] : NULL;
}

uint32_t scheduler_count_waiters(enum queue queue, const volatile void *address)
{
    uint32_t count;

    (void)waiter_at(&(struct hindrance){address, .queue = queue, .bits = UINT32_MAX}, 0, &count);
    return count;
}

uint32_t scheduler_wake(enum queue queue, const volatile void *address, uint32_t count,
                        uint32_t bits)
{
    const struct hindrance like = {address, .queue = queue, .bits = bits};
    uint32_t woken = 0;

    for (uint32_t waiting; woken < count && waiter_at(&like, 0, &waiting); woken++)
        waiter_at(&like, waiting > count - woken ? scheduler_pick(OP_PICK_WAITER, waiting) : 0,
                  &waiting)
            ->woken = true;
    scheduler_note_progress();
    return woken;
}

void scheduler_start(void)
{
    stage.now = 100 * INT64_C(1000000000);
    strategy_start(stage.control->request.seed, stage.control->request.usual_length);
}

void scheduler_admit(struct explored_thread *actor)
{
    actor->number = stage.control->result.thread_count++;
    actor->inside = true;
    actor->baton = actor->number == 0;
    stage.alive[stage.alive_count++] = actor;
    plan_admit(actor);
    strategy_admit(actor);
}

void scheduler_enter(struct explored_thread *actor)
{
    this_actor = actor;
    stage.control->thread_ids[actor->number] = gettid();
    await_turn(actor);
    set_inside(actor, false);
    deliver_cancellation(actor);
}

void scheduler_leave(void)
{
    struct explored_thread *self = this_actor;
    uint32_t at = 0;

    set_inside(self, true);
    self->next = (struct step){OP_END, NULL};
    /* Its end is a fence, and others may run between its last load and that. */
    if (buffers_hold(self))
        offer_turn(self);
    buffers_drain(self);
    self->ended = true;
    while (stage.alive[at] != self)
        at++;
    for (stage.alive_count--; at < stage.alive_count; at++)
        stage.alive[at] = stage.alive[at + 1];
    note_wake();
    if (stage.alive_count) {
        struct explored_thread *next = choose(self);

        dying = self;
        hand_to(next);
    }
    this_actor = NULL;
}
