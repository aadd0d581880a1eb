/* Lookup, assignment and locking of contention records. */
#include "agent/profile/record_table.h"

#include <string.h>

#include "agent/profile/release_filter.h"
#include "agent/timed_lock.h"
#include "base/arena.h"

/* A chain has the same index as the entry of release_watches that its records add to. */
static struct chain {
    struct contention_record *_Atomic first;
    struct timed_lock assign_lock; /* so that an object never gets two records */
} chains[1 << WATCH_BITS];

/*
 * The locks in the bits of one word need different keys from each other, and from the word, which
 * may be waited on too. So the bit's number goes into the key, above the bits of any address.
 */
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

static bool belongs_to(const struct contention_record *record, const struct object *object)
{
    return atomic_load_explicit(&record->key, memory_order_relaxed) == key_of(object);
}

static bool is_stuck(const struct contention_record *record)
{
    return atomic_load_explicit(&record->stuck, memory_order_relaxed);
}

static struct contention_record *first_of(size_t chain)
{
    /* Pairs with the release in add_record(). */
    return atomic_load_explicit(&chains[chain].first, memory_order_acquire);
}

struct contention_record *record_find(const struct object *object)
{
    struct contention_record *record = first_of(chain_of(object));

    while (record && (!belongs_to(record, object) || is_stuck(record)))
        record = record->next;
    return record;
}

bool record_lock(struct contention_record *record) SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    if (is_stuck(record))
        return false;
    if (lock_with_timeout(&record->lock))
        return true;
    atomic_store_explicit(&record->stuck, true, memory_order_relaxed);
    return false;
}

bool record_lock_for(struct contention_record *record, const struct object *object)
    SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    if (!record_lock(record))
        return false;
    if (belongs_to(record, object))
        return true;
    record_unlock(record);
    return false;
}

/* Relaxed order is enough: if a release misses a new waiter, only that wait's holder is lost. */
void record_set_watch(struct contention_record *record, uint32_t watch)
{
    if (record->watch == watch)
        return;
    atomic_fetch_add_explicit(&release_watches[record->chain], watch - record->watch,
                              memory_order_relaxed);
    atomic_store_explicit(&record->samples_releases, watch == WATCH_SAMPLES, memory_order_relaxed);
    record->watch = watch;
}

static bool reassign_if_idle(struct contention_record *record, const struct object *object)
{
    if (!record_lock(record))
        return false;

    const bool idle =
        !record->account.waiters && !record_may_have_skippers(record, monotonic_now());
    if (idle) {
        atomic_store_explicit(&record->key, key_of(object), memory_order_relaxed);
        blame_discard_all(&record->account);
        record->long_holds = (struct long_holds){0};
        record->sampler = (struct sampler){0};
        record->last_release = record->last_sampled_join = 0;
        record->last_holder = NULL;
        record->known_lock = NULL;
    }
    record_unlock(record);
    return idle;
}

static struct contention_record *add_record(size_t chain, const struct object *object)
{
    struct contention_record *record = arena_allocate(sizeof *record);

    if (!record)
        return NULL;
    record->next = first_of(chain);
    record->chain = (uint16_t)chain;
    atomic_init(&record->key, key_of(object));
    /* Pairs with the acquire in first_of(). */
    atomic_store_explicit(&chains[chain].first, record, memory_order_release);
    return record;
}

static struct contention_record *assign(const struct object *object)
{
    const size_t chain = chain_of(object);

    if (!timed_lock(&chains[chain].assign_lock))
        return NULL;

    struct contention_record *record = record_find(object);
    for (struct contention_record *other = first_of(chain); other && !record; other = other->next)
        record = reassign_if_idle(other, object) ? other : NULL;
    if (!record)
        record = add_record(chain, object);
    timed_unlock(&chains[chain].assign_lock);
    return record;
}

struct contention_record *record_acquire(const struct object *object) SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    struct contention_record *record = record_find(object);

    if (!record)
        record = assign(object);
    while (record && !record_lock_for(record, object))
        record = assign(object);
    return record;
}

void records_after_fork(void)
{
    /* Only chains that are in use are written, to spare the child a copy of every page. */
    for (size_t chain = 0; chain < 1 << WATCH_BITS; chain++) {
        if (first_of(chain) || sync_microlock_is_locked(&chains[chain].assign_lock.lock)) {
            memset(&chains[chain], 0, sizeof chains[chain]);
            atomic_init(&release_watches[chain], 0);
        }
    }
}
