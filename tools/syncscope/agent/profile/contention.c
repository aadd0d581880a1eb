#include "agent/profile/contention.h"

#include <string.h>

#include "agent/profile/pacing.h"
#include "agent/timed_lock.h"
#include "base/arena.h"

enum {
    /*
     * A release is missed if it comes before its waiter has reached the ledger, as that of a short
     * hold often does. So this many more are noted after the last wait has ended, and one that came
     * up to RELEASE_SLACK before a wait began counts as its cause: it is noted before it happens.
     */
    WARM_RELEASES = 8,
    RELEASE_SLACK = 2000,
    /* A ledger that samples still notes the first few releases of each wait. */
    RELEASES_BEFORE_SAMPLING = 2,
    /* For holders that we may not see release: a timed-out wait's debt lapses after this. */
    DEBT_LIFE = 1000000,
};

#define LONGEST_UNSEEN_WAIT INT64_C(10000000000)

/* Ledgers are never freed, only given to another object. `guard` covers what is not atomic. */
struct ledger {
    sync_microlock_t guard;
    uint8_t warmth;
    uint8_t noted; /* releases since the last join */
    bool cold;     /* it was sampling when its waiter came, who may have missed the release */
    uint32_t waiters;
    uint32_t uncharged; /* waits that no holder has been charged with */
    uint32_t release_count;
    uint64_t owed;
    int64_t settled; /* the time up to which `owed` is reckoned */
    const struct stack *last_holder;
    int64_t last_release;
    struct known_lock *lock;

    struct pacing pacing;
    int64_t last_strided; /* when a wait last joined under a stride, or 0 */
    struct long_hold {
        const struct stack *holder;
        int64_t from, to;
    } long_holds[LONG_HOLDS_KEPT];

    /* Every release reads these, and they seldom change. */
    _Alignas(64) struct ledger *next;
    _Atomic uint64_t key;
    _Atomic bool sampling;
    _Atomic bool stuck; /* `guard` was once not to be had, so it is never used again */
    bool shared;
    uint16_t chain;
    uint32_t watch; /* its part of event_watches */

    /* For a pthread condvar. */
    const volatile void *mutex;
    uint32_t woken, woken_uncharged;
    uint64_t relock_owed;
};

static struct chain {
    struct ledger *_Atomic first;
    struct timed_lock assigning; /* held to give an object a ledger, so that it gets only one */
} chains[1 << WATCH_BITS];

/* Without a weight of their own, sampled waits whose holder was missed would go to the others. */
static const struct stack nobody;

_Atomic uint32_t event_watches[1 << WATCH_BITS];

/* A bit lock's bit goes where no address has any. The word itself may be waited on too. */
enum {
    BIT_SHIFT = 57
};

static uint64_t key_of(const struct object *object)
{
    const uint64_t bit = object->kind == KIND_SYNC_BITLOCK ? object->bit + 1U : 0;

    return (uintptr_t)object->address ^ bit << BIT_SHIFT;
}

static size_t chain_of(const struct object *object)
{
    return sync_impl_hash(object->address, WATCH_BITS);
}

static bool has_key(const struct ledger *ledger, uint64_t key)
{
    return atomic_load_explicit(&ledger->key, memory_order_relaxed) == key;
}

static bool is_stuck(const struct ledger *ledger)
{
    return atomic_load_explicit(&ledger->stuck, memory_order_relaxed);
}

static struct ledger *first_of(size_t chain)
{
    /* Pairs with the release in add_ledger(). */
    return atomic_load_explicit(&chains[chain].first, memory_order_acquire);
}

static bool enter(struct ledger *ledger) SYNC_TRY_ACQUIRES(true, ledger->guard)
    SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    if (is_stuck(ledger))
        return false;
    if (lock_with_timeout(&ledger->guard))
        return true;
    atomic_store_explicit(&ledger->stuck, true, memory_order_relaxed);
    return false;
}

/* Fails too if the ledger has been given to another object since it was found. */
static bool enter_as(struct ledger *ledger, uint64_t key) SYNC_TRY_ACQUIRES(true, ledger->guard)
    SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    if (!enter(ledger))
        return false;
    if (has_key(ledger, key))
        return true;
    sync_microlock_unlock(&ledger->guard);
    return false;
}

/* No order: a waiter that is too late for a release loses only the name of its holder. */
static void watch(struct ledger *ledger, uint32_t watch)
{
    if (ledger->watch == watch)
        return;
    atomic_fetch_add_explicit(&event_watches[ledger->chain], watch - ledger->watch,
                              memory_order_relaxed);
    atomic_store_explicit(&ledger->sampling, watch == WATCH_SAMPLES, memory_order_relaxed);
    ledger->watch = watch;
}

bool ledger_is_sampling(const struct ledger *ledger)
{
    return atomic_load_explicit(&ledger->sampling, memory_order_relaxed);
}

struct ledger *ledger_find(const struct object *object)
{
    struct ledger *ledger = first_of(chain_of(object));

    while (ledger && (!has_key(ledger, key_of(object)) || is_stuck(ledger)))
        ledger = ledger->next;
    return ledger;
}

/* After a stride, it may have waiters that it does not know of, in a hold of any length. */
static bool may_have_outsiders(const struct ledger *ledger, int64_t at)
{
    return ledger->last_strided && at - ledger->last_strided <= LONGEST_UNSEEN_WAIT;
}

static bool take_over(struct ledger *ledger, uint64_t key)
{
    if (!enter(ledger))
        return false;

    const bool idle = ledger->waiters == 0 && !may_have_outsiders(ledger, monotonic_now());
    if (idle) {
        memset(ledger->long_holds, 0, sizeof ledger->long_holds);
        ledger->pacing = (struct pacing){0};
        ledger->last_release = ledger->last_strided = 0;
        atomic_store_explicit(&ledger->key, key, memory_order_relaxed);
        ledger->owed = ledger->uncharged = 0;
        ledger->last_holder = NULL;
        ledger->lock = NULL;
    }
    sync_microlock_unlock(&ledger->guard);
    return idle;
}

static struct ledger *add_ledger(size_t chain, uint64_t key)
{
    struct ledger *ledger = arena_allocate(sizeof *ledger);

    if (!ledger)
        return NULL;
    ledger->next = first_of(chain);
    ledger->chain = (uint16_t)chain;
    atomic_init(&ledger->key, key);
    /* Pairs with the acquire in first_of(). */
    atomic_store_explicit(&chains[chain].first, ledger, memory_order_release);
    return ledger;
}

static struct ledger *assign(const struct object *object)
{
    const size_t chain = chain_of(object);

    if (!timed_lock(&chains[chain].assigning))
        return NULL;

    struct ledger *ledger = ledger_find(object);
    for (struct ledger *other = first_of(chain); other && !ledger; other = other->next)
        ledger = take_over(other, key_of(object)) ? other : NULL;
    if (!ledger)
        ledger = add_ledger(chain, key_of(object));
    timed_unlock(&chains[chain].assigning);
    return ledger;
}

static void settle(struct ledger *ledger, int64_t now)
{
    if (now <= ledger->settled)
        return;
    ledger->owed += ledger->waiters * (uint64_t)(now - ledger->settled);
    ledger->settled = now;
}

static void forgive(struct ledger *ledger, uint64_t time)
{
    ledger->owed -= time < ledger->owed ? time : ledger->owed;
}

static struct bill make_bill(const struct ledger *ledger, const struct stack *holder,
                             uint32_t count, int64_t now)
{
    const bool is_sample =
        ledger->pacing.stride && !ledger->cold && now - ledger->last_release < LONG_HOLD;

    return (struct bill){
        holder, ledger->lock, {count, ledger->owed}, is_sample ? ledger->pacing.stride - 1U : 0};
}

static void admit(struct ledger *ledger, struct ticket *ticket, const struct wait *wait)
{
    if (ledger->waiters == 0) {
        /* libsync soon stops reporting releases when nobody waits, so the debtor may be long gone.
         */
        if (wait->object.kind >= FIRST_SYNC_KIND && ticket->began - ledger->settled > DEBT_LIFE)
            ledger->owed = ledger->uncharged = 0;
        if (ledger->lock && lock_identity(ledger->lock)->kind != wait->object.kind)
            ledger->owed = ledger->uncharged = 0;
        ledger->lock = ticket->lock;
    }
    if (ledger->shared != wait->object.shared || ledger->mutex != wait->mutex) {
        ledger->shared = wait->object.shared;
        ledger->mutex = wait->mutex;
    }
    settle(ledger, ticket->began);
    ledger->owed += (uint64_t)(ledger->settled - ticket->began);
    ledger->waiters++;
    ledger->uncharged += !ticket->counted;
    ledger->cold = ledger->waiters == 1 && ledger->watch != WATCH_ALL;
    ledger->noted = 0;
    watch(ledger, WATCH_ALL);
    if (!kind_is_idle(wait->object.kind))
        pacing_note_join(&ledger->pacing, wait->object.kind, ticket->began);
    if (ledger->pacing.stride)
        ledger->last_strided = ticket->began;
    ticket->ledger = ledger;
    ticket->release_count = ledger->release_count;
    if (lock_identity(ticket->lock)->pool && lock_identity(ledger->lock)->kind == wait->object.kind)
        ticket->lock = ledger->lock;
}

void ledger_join(struct ticket *ticket, const struct wait *wait)
{
    struct ledger *ledger = ledger_find(&wait->object);

    ticket->ledger = NULL;
    while (ledger || (ledger = assign(&wait->object))) {
        if (enter_as(ledger, key_of(&wait->object))) {
            admit(ledger, ticket, wait);
            sync_microlock_unlock(&ledger->guard);
            return;
        }
        ledger = NULL;
    }
}

static bool saw_holder(const struct ledger *ledger, const struct ticket *ticket, int64_t now)
{
    /* Another process may have held it since, for all that we know. */
    if (ledger->shared && now - ledger->last_release > DEBT_LIFE)
        return false;
    return ledger->last_holder && ledger->last_release + RELEASE_SLACK >= ticket->began;
}

/* Whether the one who will be to blame has yet to release, and will be seen when it does. */
static bool leaves_debt(const struct ledger *ledger, enum wait_outcome outcome)
{
    const enum kind kind = lock_identity(ledger->lock)->kind;

    if (ledger->shared || outcome == WAIT_VOID)
        return false;
    if (kind == KIND_BARRIER || outcome == WAIT_INTERRUPTED)
        return true;
    return outcome == WAIT_GAVE_UP && !kind_is_idle(kind);
}

static void leave_condvar(struct ledger *ledger, enum wait_outcome outcome,
                          struct departure *departure)
{
    if (outcome == WAIT_DONE || ledger->woken > ledger->waiters) {
        departure->relock_time = ledger->relock_owed / ledger->woken;
        ledger->relock_owed -= departure->relock_time;
        ledger->woken--;
    }
    if (ledger->woken_uncharged > ledger->woken)
        ledger->woken_uncharged = ledger->woken;
    departure->others_woken = ledger->woken > 0;
}

struct departure ledger_leave(const struct ticket *ticket, enum wait_outcome outcome,
                              bool goes_away)
{
    struct ledger *ledger = ticket->ledger;

    if (!ledger || !enter(ledger))
        return (struct departure){.ended = monotonic_now()};

    /* After the cache miss, which the program sees as part of the wait. */
    struct departure departure = {.ended = monotonic_now()};
    settle(ledger, departure.ended);
    ledger->waiters--;
    ledger->warmth = WARM_RELEASES;
    departure.stride = ledger->pacing.stride;
    if (ledger->waiters == 0)
        watch(ledger, ledger->pacing.stride && goes_away ? WATCH_SAMPLES : WATCH_ALL);
    if (ledger->woken)
        leave_condvar(ledger, outcome, &departure);
    if (!leaves_debt(ledger, outcome)) {
        const bool unreleased = ticket->release_count == ledger->release_count;
        const bool uncharged = unreleased && !ticket->counted && ledger->uncharged;

        ledger->uncharged -= uncharged;
        if (outcome != WAIT_DONE)
            forgive(ledger, (uint64_t)(departure.ended -
                                       (unreleased ? ticket->began : ledger->last_release)));
        else if (saw_holder(ledger, ticket, departure.ended))
            departure.bill = make_bill(ledger, ledger->last_holder, uncharged, departure.ended);
        else if (ledger->pacing.stride)
            departure.bill = make_bill(ledger, &nobody, uncharged, departure.ended);
        /* Telling us of the release about doubles a libsync hand-over. The others have not that. */
        if (lock_identity(ticket->lock)->kind >= FIRST_SYNC_KIND)
            departure.bill.unseen /= 2;
        if (outcome == WAIT_DONE)
            ledger->owed = 0;
    }
    sync_microlock_unlock(&ledger->guard);
    return departure;
}

static void wake_condvar(struct ledger *ledger, const struct release *release,
                         struct receipt *receipt)
{
    const uint32_t asleep = ledger->waiters - ledger->woken;
    const uint32_t woken = release->wakes_all || asleep == 0 ? asleep : 1;

    receipt->woken_before = ledger->woken;
    receipt->woken = ledger->woken += woken;
    ledger->woken_uncharged += woken;
    /* A waiter is still inside its call, so the mutex is still there. */
    receipt->wanted_mutex = ledger->woken && release->holds(ledger->mutex) ? ledger->mutex : NULL;
}

/* If there is a choice, one is kept for as long again as it lasted, while its waiters leave. */
static void remember_long_hold(struct ledger *ledger, struct long_hold hold)
{
    struct long_hold *oldest = ledger->long_holds;

    for (struct long_hold *kept = oldest; kept < ledger->long_holds + LONG_HOLDS_KEPT; kept++) {
        if (2 * kept->to - kept->from < 2 * oldest->to - oldest->from)
            oldest = kept;
    }
    *oldest = hold;
}

size_t ledger_bill_long_holds(const struct object *object, const struct ticket *ticket,
                              int64_t ended, struct bill bills[LONG_HOLDS_KEPT])
{
    struct ledger *ledger = ledger_find(object);
    size_t count = 0;

    if (!ledger || !enter_as(ledger, key_of(object)))
        return 0;
    for (size_t i = 0; i < LONG_HOLDS_KEPT; i++) {
        const struct long_hold *hold = &ledger->long_holds[i];
        const int64_t from = hold->from > ticket->began ? hold->from : ticket->began;
        const int64_t to = hold->to < ended ? hold->to : ended;

        if (from < to)
            bills[count++] = (struct bill){
                hold->holder, ticket->lock, {from == ticket->began, (uint64_t)(to - from)}, 0};
    }
    sync_microlock_unlock(&ledger->guard);
    return count;
}

static uint32_t choose_watch(struct ledger *ledger, enum kind kind, int64_t now)
{
    const bool too_fast = pacing_note_release(&ledger->pacing, now - ledger->last_release);

    if (ledger->noted < RELEASES_BEFORE_SAMPLING)
        ledger->noted++;
    if (ledger->waiters)
        return too_fast && ledger->noted == RELEASES_BEFORE_SAMPLING && !kind_is_idle(kind)
                   ? WATCH_SAMPLES
                   : WATCH_ALL;
    pacing_review(&ledger->pacing, now);
    if (ledger->watch == WATCH_ALL && ledger->warmth && --ledger->warmth)
        return WATCH_ALL;
    return may_have_outsiders(ledger, now) ? WATCH_SAMPLES : 0;
}

struct receipt ledger_release(struct ledger *ledger, const struct release *release,
                              const struct stack *holder)
{
    struct receipt receipt = {0};

    if (!enter_as(ledger, key_of(&release->object)))
        return receipt;
    receipt.time = monotonic_now();
    settle(ledger, receipt.time);
    if (ledger->lock)
        receipt.bill = make_bill(ledger, holder, ledger->uncharged, receipt.time);
    ledger->owed = ledger->uncharged = 0;
    ledger->release_count++;

    if (may_have_outsiders(ledger, ledger->last_release) &&
        receipt.time - ledger->last_release >= LONG_HOLD)
        remember_long_hold(ledger, (struct long_hold){holder, ledger->last_release, receipt.time});
    watch(ledger, choose_watch(ledger, release->object.kind, receipt.time));
    receipt.sampling = ledger->watch == WATCH_SAMPLES;
    ledger->last_holder = holder;
    ledger->last_release = receipt.time;

    if (release->holds && ledger->mutex)
        wake_condvar(ledger, release, &receipt);
    sync_microlock_unlock(&ledger->guard);
    return receipt;
}

struct metrics ledger_delay_woken(struct ledger *condvar, const volatile void *mutex, int64_t from,
                                  int64_t until)
{
    struct metrics delay = {0};

    if (!enter(condvar))
        return delay;
    if (condvar->mutex == mutex) {
        delay =
            (struct metrics){condvar->woken_uncharged, condvar->woken * (uint64_t)(until - from)};
        condvar->woken_uncharged = 0;
        condvar->relock_owed += delay.total;
        settle(condvar, until);
        forgive(condvar, delay.total);
    }
    sync_microlock_unlock(&condvar->guard);
    return delay;
}

void ledgers_forget_all(void)
{
    /* Only what is in use is written, to spare the child a copy of every page. */
    for (size_t chain = 0; chain < 1 << WATCH_BITS; chain++) {
        if (first_of(chain) || sync_microlock_is_locked(&chains[chain].assigning.lock)) {
            memset(&chains[chain], 0, sizeof chains[chain]);
            atomic_init(&event_watches[chain], 0);
        }
    }
}
