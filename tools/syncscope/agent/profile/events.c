/* The profiler's reading of the agent's events. */
#include "agent/events.h"

#include "agent/profile/pass.h"
#include "agent/profile/retry.h"
#include "agent/profile/threads.h"
#include "agent/registry.h"
#include "agent/timed_lock.h"

enum {
    /* A woken thread takes about half of this to run, so a shorter hold has not delayed it. */
    SHORTEST_RELOCK = 100000,
    /* Between a thread's reports to ledgers that are sampling: about 50 us. */
    REPORT_TICKS = 1 << 17,
    /*
     * A wait can be so short that its two ends matter: the failed attempt before the clock is read,
     * and the way back out after it is read again. They take 90 to 150 ns in all on an AMD EPYC,
     * and 150 to 270 on a 2 GHz Xeon.
     */
    UNTIMED = 180,
};

static _Atomic bool recording;

AGENT_THREAD_LOCAL const volatile void *event_wanted_mutex;
static AGENT_THREAD_LOCAL struct {
    struct ledger *condvar;
    int64_t since;
} wanted;

static AGENT_THREAD_LOCAL uint64_t last_report;

/* Two to four a nanosecond. It takes 12 ns to read, and the clock 32. */
static uint64_t ticks(void)
{
#if defined(__x86_64__) || defined(__i386__)
    return __builtin_ia32_rdtsc();
#else
    return 3 * (uint64_t)monotonic_now();
#endif
}

static bool enter(struct guard *guard)
{
    /* Pairs with the release in events_start(). */
    return atomic_load_explicit(&recording, memory_order_acquire) && guard_enter(guard);
}

static void charge(struct thread *thread, const struct bill *bill) SYNC_REQUIRES(thread->lock)
{
    const struct metrics metrics = bill->metrics;

    if (!bill->holder || !bill->lock || !(metrics.count || metrics.total))
        return;
    (void)tree_add_blame(&thread->tree, bill->holder, bill->lock, ROLE_HOLDER, metrics);
    if (bill->unseen)
        (void)tree_add_blame(
            &thread->tree, bill->holder, bill->lock, ROLE_ESTIMATE,
            (struct metrics){metrics.count * bill->unseen, metrics.total * bill->unseen});
}

static void pay(struct thread *thread, const struct bill *bill)
{
    if (!bill->metrics.count && !bill->metrics.total)
        return;
    sync_microlock_lock(&thread->lock);
    charge(thread, bill);
    sync_microlock_unlock(&thread->lock);
}

static bool add_wait(struct thread *thread, const struct stack *stack,
                     const struct known_lock *lock, uint64_t time) SYNC_REQUIRES(thread->lock)
{
    if (lock && tree_add_wait(&thread->tree, stack, lock, time))
        return true;
    threads_count_dropped(1);
    return false;
}

static struct known_lock *identify_mutex(const volatile void *mutex, const struct stack *stack)
{
    return lock_identify(&(struct wait){.object = {.address = mutex, .kind = KIND_MUTEX}}, stack);
}

static void want_mutex(const volatile void *mutex, struct ledger *condvar, int64_t since)
{
    event_wanted_mutex = mutex;
    wanted.condvar = condvar;
    wanted.since = since;
}

/* After several signals in one hold, `since` is the mean of the times when the threads woke. */
static void note_woken(struct ledger *condvar, const struct receipt *receipt)
{
    int64_t since = receipt->time;

    if (event_is_wanted(receipt->wanted_mutex) && wanted.condvar == condvar)
        since -= (since - wanted.since) / receipt->woken * receipt->woken_before;
    want_mutex(receipt->wanted_mutex, condvar, since);
}

static void pay_for_long_holds(struct thread *thread, const struct open_wait *wait, int64_t ended)
{
    struct bill bills[LONG_HOLDS_KEPT];
    const size_t count = ledger_bill_long_holds(&wait->object, &wait->ticket, ended, bills);

    for (size_t i = 0; i < count; i++)
        pay(thread, &bills[i]);
}

/* This runs inside a hot lock's hold, where any delay breeds more waits. */
static void end_wait_outside_ledger(struct thread *thread, const struct open_wait *wait,
                                    enum wait_outcome outcome)
{
    sync_microlock_lock(&thread->lock);
    wait_stack_pop(&thread->wait_stack);
    thread_file(thread);

    const int64_t time = monotonic_now() - wait->ticket.began;
    if (outcome != WAIT_VOID) {
        thread->unfiled.stack = wait->stack;
        thread->unfiled.lock = wait->ticket.lock;
        thread->unfiled.time = (uint64_t)time;
    }
    sync_microlock_unlock(&thread->lock);
    if (outcome != WAIT_VOID && time >= LONG_HOLD / 2)
        pay_for_long_holds(thread, wait, wait->ticket.began + time);
}

static void end_wait_in_ledger(struct thread *thread, const struct open_wait *wait,
                               enum wait_outcome outcome)
{
    const struct known_lock *lock = wait->ticket.lock;
    const bool wants_pass = pass_is_due();
    const struct departure departure = ledger_leave(&wait->ticket, outcome, wants_pass);
    const uint64_t whole = (uint64_t)(departure.ended - wait->ticket.began);
    const uint64_t relock = departure.relock_time < whole ? departure.relock_time : whole;
    const uint64_t time = whole - relock + wait->earlier;
    bool recorded = false;

    sync_microlock_lock(&thread->lock);
    wait_stack_pop(&thread->wait_stack);
    charge(thread, &departure.bill);
    if (outcome != WAIT_VOID && (recorded = add_wait(thread, wait->stack, lock, time)) &&
        wait->earlier)
        tree_retract_wait(&thread->tree, wait->stack, lock, wait->earlier);
    if (relock)
        add_wait(thread, wait->stack, identify_mutex(wait->mutex, wait->stack), relock);
    sync_microlock_unlock(&thread->lock);

    if (departure.others_woken && outcome == WAIT_DONE)
        want_mutex(wait->mutex, wait->ticket.ledger, departure.ended);
    if (wants_pass && departure.stride)
        pass_grant(&wait->object, wait->ticket.lock, departure.stride, departure.ended);
    retry_note_end(wait, outcome, departure.ended, recorded ? time : 0);
}

static void end_innermost_wait(struct thread *thread, enum wait_outcome outcome)
{
    const struct open_wait *wait = &thread->waits[wait_stack_top(&thread->wait_stack)];

    (wait->keeps_out ? end_wait_outside_ledger : end_wait_in_ledger)(thread, wait, outcome);
}

/* A longjmp has left it, and when is not known. */
static void drop_innermost_wait(struct thread *thread)
{
    end_innermost_wait(thread, WAIT_VOID);
    threads_count_dropped(1);
}

/* Only a signal handler or one of libsync's hooks can wait inside another wait. */
static bool can_nest(const struct thread *thread, const void *token, const struct stack *stack)
{
    const unsigned outer = wait_stack_top(&thread->wait_stack);

    return thread->waits[outer].object.kind >= FIRST_SYNC_KIND
               ? wait_stack_encloses(&thread->wait_stack, token)
               : stack->may_be_in_handler && token != thread->wait_stack.tokens[outer];
}

static bool begin_wait(const void *token, const struct wait *wait)
{
    struct open_wait open = {
        .object = wait->object,
        .mutex = wait->mutex,
        .ticket.began = (wait->began ? wait->began : monotonic_now()) - UNTIMED,
    };
    struct thread *thread = thread_register();

    if (!thread || !(open.stack = stack_capture(0)))
        return false;
    while (thread->wait_stack.depth && !can_nest(thread, token, open.stack))
        drop_innermost_wait(thread);
    if (wait_stack_is_full(&thread->wait_stack))
        return false;
    open.object.name = NULL;
    if ((open.ticket.lock = pass_find(&wait->object)))
        open.keeps_out = pass_use(&wait->object, open.ticket.began);
    else if (!(open.ticket.lock = lock_identify(wait, open.stack)))
        return false;
    if (wait->object.address && !open.keeps_out) {
        const struct known_lock *own = open.ticket.lock;

        open.earlier = retry_earlier_time(&open);
        open.ticket.counted = open.earlier != 0;
        ledger_join(&open.ticket, wait);
        if (open.ticket.lock != own)
            open.earlier = 0;
    }

    sync_microlock_lock(&thread->lock);
    thread_file(thread);
    thread->waits[wait_stack_push(&thread->wait_stack, token)] = open;
    sync_microlock_unlock(&thread->lock);
    return true;
}

void event_wait_begins(const void *token, const struct wait *wait)
{
    struct guard guard;

    if (!enter(&guard)) {
        /* In a handler that could not be put off; or for good, if one has left us by longjmp. */
        if (guard_is_held)
            threads_count_dropped(1);
        return;
    }
    if (!begin_wait(token, wait))
        threads_count_dropped(1);
    guard_leave(&guard);
}

bool event_wait_ends(const void *token, enum wait_outcome outcome)
{
    struct thread *thread = thread_current();
    struct guard guard;
    bool keeps_out = false;
    unsigned level;

    if (!thread || !enter(&guard))
        return false;
    if (wait_stack_find(&thread->wait_stack, token, &level)) {
        while (wait_stack_top(&thread->wait_stack) > level)
            drop_innermost_wait(thread);
        end_innermost_wait(thread, outcome);
        keeps_out = pass_find(&thread->waits[level].object) != NULL;
    }
    guard_leave(&guard);
    return keeps_out;
}

static void release_wanted_mutex(struct thread *thread, const struct release *release)
{
    const int64_t now = monotonic_now();

    event_wanted_mutex = NULL;
    if (now - wanted.since < SHORTEST_RELOCK)
        return;

    struct bill bill = {
        .metrics = ledger_delay_woken(wanted.condvar, release->object.address, wanted.since, now),
        .holder = stack_capture(release->taken_at),
    };
    if (bill.holder && bill.metrics.total)
        bill.lock = identify_mutex(release->object.address, bill.holder);
    pay(thread, &bill);
}

static bool release_object(struct thread *thread, struct ledger *ledger,
                           const struct release *release)
{
    const struct receipt receipt =
        ledger_release(ledger, release, stack_capture(release->taken_at));

    pay(thread, &receipt.bill);
    if (receipt.wanted_mutex)
        note_woken(ledger, &receipt);
    if (receipt.bill.lock && receipt.sampling)
        lock_set_flag(receipt.bill.lock, LOCK_SAMPLED);
    if (receipt.bill.lock && release->object.kind == KIND_FUTEX)
        retry_note_futex_wake(release->object.address, receipt.bill.lock);
    return receipt.sampling;
}

bool event_releases(const struct release *release)
{
    struct ledger *ledger = ledger_find(&release->object);
    const bool is_wanted = event_is_wanted(release->object.address);
    struct guard guard;
    bool sampling = ledger && ledger_is_sampling(ledger);

    if ((!is_wanted && (!ledger || (sampling && ticks() - last_report < REPORT_TICKS))) ||
        !enter(&guard))
        return sampling;

    struct thread *thread = thread_register();
    if (thread && is_wanted)
        release_wanted_mutex(thread, release);
    if (thread && ledger && (sampling = release_object(thread, ledger, release)))
        last_report = ticks();
    guard_leave(&guard);
    return sampling;
}

/* A thread gets its record when it first has something to put in it. */
void event_thread_starts(void)
{
}

/* A thread that was cancelled in a wait goes from there straight to its key destructors. */
static void end_all_waits(void)
{
    struct thread *thread = thread_current();

    while (thread && thread->wait_stack.depth)
        end_innermost_wait(thread, WAIT_GAVE_UP);
}

void events_start(void)
{
    threads_start();
    registry_on_exit(EXIT_END_WAITS, end_all_waits);
    /* Pairs with the acquire in enter(). */
    atomic_store_explicit(&recording, true, memory_order_release);
}

/* A child of fork uses nothing of the parent's. */
void events_pause(void)
{
}

void events_resume(void)
{
}

void events_restart(void)
{
    threads_forget_all();
    ledgers_forget_all();
    event_wanted_mutex = NULL;
    retry_forget();
    passes_forget();
}
