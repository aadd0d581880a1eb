#include "parkinglot/observers.h"

#include <sync/impl/thread.h>

#include "copies/forward.h"
#include "parkinglot/bucket.h"
#include "parkinglot/callout.h"
#include "parkinglot/keys.h"
#include "parkinglot/process.h"
#include "parkinglot/slot.h"
#include "platform/tsan.h"

struct sync_roster sync_observer_roster;

/* How many threads may be calling each seat's observer. */
static _Alignas(SYNC_CACHE_LINE) uint32_t callers[SYNC_ROSTER_SEATS];

/*
 * It is never removed, so its callers need not share a cache line to be counted. Set at load time.
 */
static const sync_observer_t *preloaded;

/*
 * For each thread, the objects on which its next wait keeps out of the table while it spins. It is
 * a hint, so threads with the same hash share a row.
 */
enum {
    MUTED_THREAD_BITS = 8,
    MUTED_OBJECT_BITS = 3,
};
static _Alignas(SYNC_CACHE_LINE) uintptr_t muted[1 << MUTED_THREAD_BITS][1 << MUTED_OBJECT_BITS];

/*
 * A short hold is over before its waiter has armed the slot. So for a preloaded observer, a wait
 * leaves its bucket's record behind, whose token counts down the releases that it will still bring
 * in. Each is under its bucket's lock. Those unlocks are not safe in a child of vfork, as no
 * contended one is.
 */
enum {
    LINGERING_RELEASES = 4
};
static struct sync_waiter lingering[SYNC_SLOT_COUNT];

static struct sync_waiter *lingering_in(const struct sync_bucket *bucket)
{
    return &lingering[bucket - sync_buckets];
}

static uintptr_t *muted_entry(sync_park_key_t key)
{
    return &muted[SYNC_IMPL_THREAD_HASH(MUTED_THREAD_BITS)]
                 [sync_impl_hash(key.address, MUTED_OBJECT_BITS)];
}

/*
 *   caller                      remover
 *   count itself                empty the seat
 *   read the seat               read the count
 *
 * All four are sequentially consistent, so either the caller finds the seat empty or the remover
 * waits for it.
 */
static void tell_seat(int seat, const void *member, struct sync_observed *about)
{
    if (member && about->event.type != SYNC_OBSERVED_WAIT_ENDED)
        about->told[seat] = sync_observer_roster.tenancies[seat];
    if (member && about->told[seat] == sync_observer_roster.tenancies[seat]) {
        const sync_observer_t *observer = member;

        observer->on_event(observer->context, &about->event);
    }
}

/* Returns whether each observer has had enough. */
static bool tell(struct sync_observed *about)
{
    struct sync_callout callout;
    bool all_have_enough = true;

    sync_callout_begin(&callout, SYNC_IN_OBSERVER);
    for (int seat = 0; seat < SYNC_ROSTER_SEATS; seat++) {
        const void *member = sync_roster_seat_is_free(&sync_observer_roster, seat)
                                 ? NULL
                                 : sync_roster_member(&sync_observer_roster, seat);

        /* The first look keeps newcomers from holding up a remover for ever. */
        if (!member)
            continue;
        about->enough = false;
        if (member == preloaded) {
            tell_seat(seat, member, about);
        } else {
            (void)SYNC_IMPL_FETCH_ADD(&callers[seat], 1, SEQ_CST);
            tell_seat(seat, sync_roster_member(&sync_observer_roster, seat), about);
            SYNC_TELL_TSAN_RELEASE(&callers[seat]);
            /* Pairs with the load in sync_observer_remove(). */
            (void)SYNC_IMPL_FETCH_ADD(&callers[seat], UINT32_MAX, RELEASE);
        }
        all_have_enough &= about->enough;
    }
    sync_callout_end(&callout);
    return all_have_enough && about->enough;
}

bool sync_observer_add(const sync_observer_t *observer)
{
    SYNC_FORWARD(sync_observer_add(observer));
    if (!observer || !observer->on_event)
        sync_platform_die(__func__, observer, -1, "the observer has no on_event function");
    return sync_roster_add(&sync_observer_roster, observer);
}

bool sync_observer_remove(const sync_observer_t *observer)
{
    SYNC_FORWARD(sync_observer_remove(observer));
    if (sync_callout_is_inside(SYNC_IN_OBSERVER))
        sync_platform_die(__func__, observer, -1,
                          "called by an observer, it would wait for itself");

    if (observer == preloaded)
        return false;
    sync_process_check_fork();
    const int seat = sync_roster_remove(&sync_observer_roster, observer);
    if (seat < 0)
        return false;
    while (SYNC_IMPL_LOAD(&callers[seat], SEQ_CST) != 0)
        sync_platform_nap();
    SYNC_TELL_TSAN_ACQUIRE(&callers[seat]);
    sync_roster_vacate(&sync_observer_roster, seat);
    return true;
}

/* An rwlock's waiters share one queue of records, since a release in any mode concerns them. */
static sync_park_key_t record_key(sync_park_key_t key)
{
    if (key.kind >= SYNC_PARK_KIND_RWLOCK_READ && key.kind <= SYNC_PARK_KIND_RWLOCK_DRAIN)
        key.kind = SYNC_PARK_KIND_RWLOCK_READ;
    return sync_park_key(key.address, key.kind | SYNC_KIND_OBSERVED);
}

static void start_event(struct sync_observed *about, sync_observer_event_type_t type,
                        sync_park_key_t key, int64_t deadline)
{
    about->event = (sync_observer_event_t){
        .type = type,
        .key = key,
        .began = sync_platform_now(),
        .deadline = sync_deadline_at(deadline),
        .enough = &about->enough,
    };
    about->enough = about->queued = false;
    for (int seat = 0; seat < SYNC_ROSTER_SEATS; seat++)
        about->told[seat] = 0;
}

static void add_name(struct sync_observed *about)
{
    if (sync_name_get(about->event.key.address, about->name))
        about->event.name = about->name;
}

/*
 * Adds `record` unless it is NULL, and sets whether the key's records bring its unlockers into the
 * library. No membarrier: an unlock that races with this goes unreported, and no wake depends on
 * it.
 */
static void set_watch(sync_park_key_t key, struct sync_waiter *record, bool armed)
{
    struct sync_bucket *bucket = sync_bucket_of(key.address);
    sigset_t mask;

    sync_bucket_lock(bucket, &mask);
    if (record)
        (void)sync_queue_append(record);

    struct sync_waiter *first = sync_queue_first(record_key(key));
    if (first)
        first->armed = armed;
    sync_bucket_unlock(bucket, &mask);
}

void sync_observe_releases(struct sync_observed *wait)
{
    if (wait->queued)
        return;
    wait->queued = true;
    sync_waiter_init(&wait->record, record_key(wait->event.key), SYNC_NEVER);
    wait->record.armed = true;
    set_watch(wait->event.key, &wait->record, true);
}

bool sync_observe_begin(struct sync_observed *wait, sync_park_key_t key, int64_t deadline)
{
    if (sync_callout_is_inside(SYNC_IN_OBSERVER))
        return false;

    start_event(wait, SYNC_OBSERVED_WAIT_BEGAN, key, deadline);
    if (SYNC_IMPL_LOAD(muted_entry(key), RELAXED) != (uintptr_t)key.address) {
        sync_observe_releases(wait);
        add_name(wait);
    }
    (void)tell(wait);
    return true;
}

static void withdraw_record(struct sync_waiter *own)
{
    const sync_park_key_t key = sync_waiter_key(own);
    struct sync_bucket *bucket = sync_bucket_of(key.address);
    struct sync_waiter *heir = lingering_in(bucket);
    sigset_t mask;

    sync_bucket_lock(bucket, &mask);
    if (preloaded) {
        if (heir->queued && sync_queue_first(key) != heir)
            (void)sync_queue_remove(heir);
        if (!heir->queued) {
            sync_waiter_init(heir, key, SYNC_NEVER);
            heir->armed = true;
            (void)sync_queue_append(heir);
        }
        heir->token = LINGERING_RELEASES;
    }
    (void)sync_queue_remove(own);
    sync_bucket_unlock(bucket, &mask);
}

void sync_observe_end(struct sync_observed *wait, bool done)
{
    if (wait->queued)
        withdraw_record(&wait->record);
    wait->event.type = SYNC_OBSERVED_WAIT_ENDED;
    wait->event.timed_out = !done;

    const uintptr_t object = tell(wait) ? (uintptr_t)wait->event.key.address : 0;
    SYNC_IMPL_STORE(muted_entry(wait->event.key), object, RELAXED);
}

void sync_observe_release_slowly(sync_park_key_t key)
{
    struct sync_bucket *bucket = sync_bucket_of(key.address);
    struct sync_waiter *heir = lingering_in(bucket);
    sigset_t mask;
    struct sync_observed release;

    /* Any key's release counts down a lingering record, which is armed. */
    if ((!sync_queue_may_exist(record_key(key)) &&
         !(preloaded && (sync_slot_read(sync_slot_of(key.address)) & SYNC_SLOT_ARMED))) ||
        sync_callout_is_inside(SYNC_IN_OBSERVER))
        return;
    sync_bucket_lock(bucket, &mask);
    const struct sync_waiter *awaited = sync_queue_first(record_key(key));
    const bool armed = awaited && awaited->armed;
    /* Any key's release counts, or the record of an idle object would slow its slot for good. */
    if (heir->queued && --heir->token == 0)
        (void)sync_queue_remove(heir);
    sync_bucket_unlock(bucket, &mask);
    if (!awaited)
        return;
    start_event(&release, SYNC_OBSERVED_RELEASED, key, SYNC_NEVER);
    add_name(&release);
    if (tell(&release) == armed)
        set_watch(key, NULL, !armed);
}

/* Left to the dynamic linker, so that even a hidden copy of the library finds a preloaded tool. */
#pragma weak sync_preloaded_observer

void sync_observers_find_preloaded(void)
{
    preloaded = sync_preloaded_observer ? sync_preloaded_observer() : NULL;
    if (preloaded)
        (void)sync_observer_add(preloaded);
}

void sync_observers_forget_callers(void)
{
    for (int seat = 0; seat < SYNC_ROSTER_SEATS; seat++) {
        SYNC_IMPL_STORE(&callers[seat], 0, RELAXED);
        sync_roster_vacate(&sync_observer_roster, seat);
    }
    for (size_t bucket = 0; preloaded && bucket < SYNC_SLOT_COUNT; bucket++) {
        if (sync_bucket_was_used(bucket) && lingering[bucket].queued)
            lingering[bucket].queued = false;
    }
}
