#include "wait/observers.h"

#include <sync/impl/thread.h>

#include "copies/forward.h"
#include "parkinglot/bucket.h"
#include "parkinglot/fork.h"
#include "parkinglot/slot.h"
#include "platform/tsan.h"
#include "wait/callout.h"
#include "wait/preloaded.h"
#include "wait/task.h"

struct sync_registry sync_observer_registry;

/* How many threads may be calling the observer at each index. */
static _Alignas(SYNC_CACHE_LINE) uint32_t callers[SYNC_REGISTRY_SIZE];

/*
 * The preloaded observer, which is set at load time. It cannot be removed, so its callers are not
 * counted, and do not contend for that cache line.
 */
static const sync_observer_t *preloaded;

/*
 * For each thread, the objects for which the observers set `enough` as its last wait ended. Its
 * next wait for one queues no record until it sleeps. This is a hint, so threads may share a row.
 */
enum {
    MUTED_THREAD_BITS = 8,
    MUTED_OBJECT_BITS = 3,
};
static _Alignas(SYNC_CACHE_LINE) uintptr_t muted[1 << MUTED_THREAD_BITS][1 << MUTED_OBJECT_BITS];

/*
 * A short hold is over before its waiter has armed the slot, so its release would go unreported.
 * For a preloaded observer, a wait therefore leaves a record behind, which brings the next few
 * releases into the library. There is one for each bucket, under that bucket's lock. Like contended
 * unlocks, those releases are not safe in a child of vfork.
 */
enum {
    LINGERING_RELEASES = 4
};
static struct lingering {
    struct sync_node node;
    unsigned releases_left;
} lingering[SYNC_SLOT_COUNT];

static struct lingering *lingering_in(const struct sync_bucket *bucket)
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
 *   count itself                remove the entry
 *   read the entry              read the count
 *
 * All four are sequentially consistent, so either the caller finds the entry gone or the remover
 * waits for it.
 */
static void notify_one_observer(int index, const void *entry, struct sync_observed *report)
{
    if (entry && report->event.type != SYNC_OBSERVED_WAIT_ENDED)
        report->generations[index] = sync_observer_registry.generations[index];
    if (entry && report->generations[index] == sync_observer_registry.generations[index]) {
        const sync_observer_t *observer = entry;

        observer->on_event(observer->context, &report->event);
    }
}

/* Returns whether every observer has set `enough`. */
static bool notify_observers(struct sync_observed *report)
{
    struct sync_callout callout;
    bool all_have_enough = true;

    sync_callout_begin(&callout, SYNC_IN_OBSERVER);
    for (int index = 0; index < SYNC_REGISTRY_SIZE; index++) {
        const void *entry = sync_registry_index_is_free(&sync_observer_registry, index)
                                ? NULL
                                : sync_registry_get(&sync_observer_registry, index);

        /* Callers that come after a removal are not counted, or they could delay it for ever. */
        if (!entry)
            continue;
        report->enough = false;
        if (entry == preloaded) {
            const void *task = sync_preloaded_begin_report();

            notify_one_observer(index, entry, report);
            sync_preloaded_end_report(task);
        } else {
            (void)SYNC_IMPL_FETCH_ADD(&callers[index], 1, SEQ_CST);
            notify_one_observer(index, sync_registry_get(&sync_observer_registry, index), report);
            SYNC_TELL_TSAN_RELEASE(&callers[index]);
            /* Pairs with the load in sync_observer_remove(). */
            (void)SYNC_IMPL_FETCH_ADD(&callers[index], UINT32_MAX, RELEASE);
        }
        all_have_enough &= report->enough;
    }
    sync_callout_end(&callout);
    return all_have_enough && report->enough;
}

bool sync_observer_add(const sync_observer_t *observer)
{
    SYNC_FORWARD(sync_observer_add(observer));
    if (!observer || !observer->on_event)
        sync_platform_die(__func__, observer, -1, "the observer has no on_event function");
    return sync_registry_add(&sync_observer_registry, observer);
}

bool sync_observer_remove(const sync_observer_t *observer)
{
    SYNC_FORWARD(sync_observer_remove(observer));
    if (sync_callout_is_inside(SYNC_IN_OBSERVER))
        sync_platform_die(__func__, observer, -1,
                          "called by an observer, it would wait for itself");

    if (observer == preloaded)
        return false;
    sync_table_reset_if_forked();
    const int index = sync_registry_remove(&sync_observer_registry, observer);
    if (index < 0)
        return false;
    while (SYNC_IMPL_LOAD(&callers[index], SEQ_CST) != 0)
        sync_task_nap();
    SYNC_TELL_TSAN_ACQUIRE(&callers[index]);
    sync_registry_free_index(&sync_observer_registry, index);
    return true;
}

/* An rwlock's waiters share one queue of records, since a release in any mode concerns them. */
static sync_park_key_t record_key(sync_park_key_t key)
{
    if (key.kind >= SYNC_PARK_KIND_RWLOCK_READ && key.kind <= SYNC_PARK_KIND_RWLOCK_DRAIN)
        key.kind = SYNC_PARK_KIND_RWLOCK_READ;
    return sync_park_key(key.address, key.kind | SYNC_KIND_RECORD);
}

static void start_event(struct sync_observed *report, sync_observer_event_type_t type,
                        sync_park_key_t key, int64_t deadline)
{
    report->event = (sync_observer_event_t){
        .type = type,
        .key = key,
        .began = sync_platform_now(),
        .deadline = sync_deadline_at(deadline),
        .enough = &report->enough,
    };
    report->enough = report->queued = false;
    for (int index = 0; index < SYNC_REGISTRY_SIZE; index++)
        report->generations[index] = 0;
}

static void add_name(struct sync_observed *report)
{
    if (sync_name_get(report->event.key.address, report->name))
        report->event.name = report->name;
}

/*
 * Adds `record` unless it is NULL, and sets whether the key's records bring its unlockers into the
 * library. This needs no membarrier: an unlock that races with it goes unreported, but no wake is
 * lost.
 */
static void set_records_armed(sync_park_key_t key, struct sync_node *record, bool armed)
{
    struct sync_bucket *bucket = sync_bucket_of(key.address);
    sigset_t mask;

    sync_bucket_lock(bucket, &mask);
    if (record)
        (void)sync_queue_append(record);

    struct sync_node *first = sync_queue_first(record_key(key));
    if (first)
        first->armed = armed;
    sync_bucket_unlock(bucket, &mask);
}

void sync_observe_releases(struct sync_observed *wait)
{
    if (wait->queued)
        return;
    wait->queued = true;
    sync_node_init(&wait->record, record_key(wait->event.key), true);
    set_records_armed(wait->event.key, &wait->record, true);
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
    (void)notify_observers(wait);
    return true;
}

static void withdraw_record(struct sync_node *own)
{
    const sync_park_key_t key = sync_node_key(own);
    struct sync_bucket *bucket = sync_bucket_of(key.address);
    struct lingering *left_behind = lingering_in(bucket);
    sigset_t mask;

    sync_bucket_lock(bucket, &mask);
    if (preloaded) {
        if (left_behind->node.queued && sync_queue_first(key) != &left_behind->node)
            (void)sync_queue_remove(&left_behind->node);
        if (!left_behind->node.queued) {
            sync_node_init(&left_behind->node, key, true);
            (void)sync_queue_append(&left_behind->node);
        }
        left_behind->releases_left = LINGERING_RELEASES;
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

    const uintptr_t object = notify_observers(wait) ? (uintptr_t)wait->event.key.address : 0;
    SYNC_IMPL_STORE(muted_entry(wait->event.key), object, RELAXED);
}

void sync_observe_release_slowly(sync_park_key_t key)
{
    struct sync_bucket *bucket = sync_bucket_of(key.address);
    struct lingering *left_behind = lingering_in(bucket);
    sigset_t mask;
    struct sync_observed release;

    /* An armed slot may have a lingering record, which we must count down whatever its key. */
    if ((!sync_queue_may_exist(record_key(key)) &&
         !(preloaded && (sync_slot_read(sync_slot_of(key.address)) & SYNC_SLOT_ARMED))) ||
        sync_callout_is_inside(SYNC_IN_OBSERVER))
        return;
    sync_bucket_lock(bucket, &mask);
    const struct sync_node *awaited = sync_queue_first(record_key(key));
    const bool armed = awaited && awaited->armed;
    /* Any key's release counts, or the record of an idle object would slow its slot for good. */
    if (left_behind->node.queued && --left_behind->releases_left == 0)
        (void)sync_queue_remove(&left_behind->node);
    sync_bucket_unlock(bucket, &mask);
    if (!awaited)
        return;
    start_event(&release, SYNC_OBSERVED_RELEASED, key, SYNC_NEVER);
    add_name(&release);
    if (notify_observers(&release) == armed)
        set_records_armed(key, NULL, !armed);
}

void sync_observers_add_preloaded(void)
{
    const sync_observer_t *observer = sync_preloaded_find();
    const struct sync_impl_tool *syncscope = sync_preloaded_syncscope();

    preloaded = syncscope && !syncscope->wants_events ? NULL : observer;
    if (preloaded)
        (void)sync_observer_add(preloaded);
}

void sync_observers_forget_callers(void)
{
    for (int index = 0; index < SYNC_REGISTRY_SIZE; index++) {
        SYNC_IMPL_STORE(&callers[index], 0, RELAXED);
        sync_registry_free_index(&sync_observer_registry, index);
    }
    for (size_t bucket = 0; preloaded && bucket < SYNC_SLOT_COUNT; bucket++) {
        if (sync_bucket_was_used(bucket) && lingering[bucket].node.queued)
            lingering[bucket].node.queued = false;
    }
}
