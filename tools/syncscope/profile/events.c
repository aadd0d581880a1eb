/* The profiler's reading of the agent's events. */
#include "agent/events.h"

#include "profile/patience.h"
#include "profile/threads.h"

enum {
    /* A woken thread takes about half of this to run, so a shorter hold has not delayed it. */
    SHORTEST_RELOCK = 100000,
    /* A loop that retries a wait comes back within this, even if it is preempted. */
    LONGEST_RETRY_GAP = 10000000,
};

static _Atomic bool recording;

/* The thread's last wait, if the next may be the same one again. */
static AGENT_THREAD_LOCAL struct {
    const volatile void *address;
    const struct stack *stack;
    const struct known_lock *lock;
    int64_t ended;
    uint64_t time;
    bool interrupted;
} previous;

/* The futexes that the thread has waited on and not woken since. It may hold several. */
enum {
    FUTEX_NOTE_BITS = 3
};
static AGENT_THREAD_LOCAL const volatile void *futexes_waited_on[1 << FUTEX_NOTE_BITS];

AGENT_THREAD_LOCAL const volatile void *event_wanted_mutex;
static AGENT_THREAD_LOCAL struct {
    struct ledger *condvar;
    int64_t since;
} wanted;

static bool enter(struct guard *guard)
{
    /* Pairs with the release in events_start(). */
    return atomic_load_explicit(&recording, memory_order_acquire) && guard_enter(guard);
}

static const volatile void **futex_note(const volatile void *address)
{
    return &futexes_waited_on[sync_impl_hash(address, FUTEX_NOTE_BITS)];
}

static void charge(struct thread *thread, const struct bill *bill) SYNC_REQUIRES(thread->lock)
{
    if (bill->holder && bill->lock && (bill->metrics.count || bill->metrics.total))
        (void)tree_add_blame(&thread->tree, bill->holder, bill->lock, bill->metrics);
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
    return lock_identify(&(struct wait){.object = {mutex, KIND_MUTEX}}, stack);
}

static void want_mutex(const volatile void *mutex, struct ledger *condvar, int64_t since)
{
    if (event_wanted_mutex == mutex && wanted.condvar == condvar)
        return;
    event_wanted_mutex = mutex;
    wanted.condvar = condvar;
    wanted.since = since;
}

static void end_innermost_wait(struct thread *thread, enum wait_outcome outcome)
{
    const struct open_wait *wait = &thread->waits[thread->wait_count - 1];
    const struct known_lock *lock = wait->ticket.lock;
    const struct departure departure = ledger_leave(&wait->ticket, outcome);
    const uint64_t whole = (uint64_t)(departure.ended - wait->ticket.began);
    const uint64_t relock = departure.relock_time < whole ? departure.relock_time : whole;
    const uint64_t time = whole - relock + wait->earlier;
    bool recorded = false;

    sync_microlock_lock(&thread->lock);
    thread->wait_count--;
    charge(thread, &departure.bill);
    if (outcome != WAIT_VOID && (recorded = add_wait(thread, wait->stack, lock, time)) &&
        wait->earlier)
        tree_retract_wait(&thread->tree, wait->stack, lock, wait->earlier);
    if (relock)
        add_wait(thread, wait->stack, identify_mutex(wait->mutex, wait->stack), relock);
    sync_microlock_unlock(&thread->lock);

    if (departure.others_woken && outcome == WAIT_DONE)
        want_mutex(wait->mutex, wait->ticket.ledger, departure.ended);
    if (wait->object.kind == KIND_FUTEX)
        *futex_note(wait->object.address) = outcome == WAIT_GAVE_UP ? NULL : wait->object.address;
    previous.address = recorded && outcome != WAIT_GAVE_UP ? wait->object.address : NULL;
    previous.stack = wait->stack;
    previous.lock = lock;
    previous.ended = departure.ended;
    previous.time = time;
    previous.interrupted = outcome == WAIT_INTERRUPTED;
}

/* A longjmp has left every wait whose frame is deeper than `live`. When it did is not known. */
static void drop_abandoned_waits(struct thread *thread, const void *live)
{
    while (thread->wait_count && thread->waits[thread->wait_count - 1].token <= live) {
        end_innermost_wait(thread, WAIT_VOID);
        threads_count_dropped(1);
    }
}

/* A lock made of a futex sleeps again until it has got the lock, and after that it wakes. */
static bool continues_previous(const struct open_wait *wait)
{
    const volatile void *address = wait->object.address;

    if (!address || previous.address != address || previous.lock != wait->ticket.lock ||
        previous.stack != wait->stack || wait->ticket.began - previous.ended > LONGEST_RETRY_GAP)
        return false;
    return previous.interrupted ||
           (wait->object.kind == KIND_FUTEX && *futex_note(address) == address &&
            (lock_flags(wait->ticket.lock) & ~(uint32_t)LOCK_SAMPLED) == LOCK_WAITER_WOKE);
}

static bool begin_wait(const void *token, const struct wait *wait)
{
    struct open_wait open = {
        .token = token,
        .object = wait->object,
        .mutex = wait->mutex,
        .ticket.began = wait->began ? wait->began : monotonic_now(),
    };
    struct thread *thread = thread_register();

    if (!thread)
        return false;
    drop_abandoned_waits(thread, token);
    if (thread->wait_count == MAX_NESTED_WAITS || !(open.stack = stack_capture(0)) ||
        !(open.ticket.lock = lock_identify(wait, open.stack)))
        return false;
    open.object.name = NULL;
    open.ticket.counted = continues_previous(&open);
    open.earlier = open.ticket.counted ? previous.time : 0;
    if (wait->object.address) {
        ledger_join(&open.ticket, wait);
        if (open.ticket.lock != previous.lock)
            open.earlier = 0;
    }

    sync_microlock_lock(&thread->lock);
    thread->waits[thread->wait_count++] = open;
    sync_microlock_unlock(&thread->lock);
    return true;
}

void event_wait_begins(const void *token, const struct wait *wait)
{
    struct guard guard;

    if (!enter(&guard))
        return;
    if (!begin_wait(token, wait))
        threads_count_dropped(1);
    guard_leave(&guard);
}

void event_wait_ends(const void *token, enum wait_outcome outcome)
{
    struct thread *thread = thread_current();
    struct guard guard;

    if (!thread || !enter(&guard))
        return;
    for (unsigned at = thread->wait_count; at-- > 0;) {
        if (thread->waits[at].token != token)
            continue;
        while (thread->wait_count > at + 1)
            drop_abandoned_waits(thread, thread->waits[thread->wait_count - 1].token);
        if (thread->wait_count == at + 1)
            end_innermost_wait(thread, outcome);
        break;
    }
    guard_leave(&guard);
}

bool event_is_in_libsync_wait(void)
{
    const struct thread *thread = thread_current();

    return thread && thread->wait_count &&
           thread->waits[thread->wait_count - 1].object.kind >= FIRST_SYNC_KIND;
}

static void pay(struct thread *thread, const struct bill *bill)
{
    if (!bill->metrics.count && !bill->metrics.total)
        return;
    sync_microlock_lock(&thread->lock);
    charge(thread, bill);
    sync_microlock_unlock(&thread->lock);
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
    const volatile void *address = release->object.address;
    const struct receipt receipt =
        ledger_release(ledger, release, stack_capture(release->taken_at));

    pay(thread, &receipt.bill);
    if (receipt.wanted_mutex)
        want_mutex(receipt.wanted_mutex, ledger, receipt.time);
    if (receipt.bill.lock && receipt.sampling)
        lock_set_flag(receipt.bill.lock, LOCK_SAMPLED);
    if (receipt.bill.lock && release->object.kind == KIND_FUTEX &&
        *futex_note(address) == address) {
        lock_set_flag(receipt.bill.lock, LOCK_WAITER_WOKE);
        *futex_note(address) = NULL;
    }
    return receipt.sampling;
}

bool event_releases(const struct release *release)
{
    struct ledger *ledger = ledger_find(&release->object);
    const bool is_wanted = release->object.address == event_wanted_mutex;
    struct guard guard;
    bool sampling = false;

    if ((!ledger && !is_wanted) || !enter(&guard))
        return false;

    struct thread *thread = thread_register();
    if (thread && is_wanted)
        release_wanted_mutex(thread, release);
    if (thread && ledger)
        sampling = release_object(thread, ledger, release);
    guard_leave(&guard);
    return sampling;
}

bool event_sampling_skips(const volatile void *address)
{
    const struct ledger *ledger = ledger_find(&(struct object){.address = address});

    return address != event_wanted_mutex && (!ledger || ledger_is_sampling(ledger));
}

/* A thread that was cancelled in a wait comes here from it. */
static void end_all_waits(struct thread *thread)
{
    while (thread->wait_count)
        end_innermost_wait(thread, WAIT_GAVE_UP);
}

void events_start(void)
{
    /* Pairs with the acquire in enter(). */
    atomic_store_explicit(&recording, threads_start(end_all_waits), memory_order_release);
}

void events_restart(void)
{
    threads_forget_all();
    ledgers_forget_all();
    event_wanted_mutex = NULL;
    previous.address = NULL;
}
