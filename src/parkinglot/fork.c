/*
 * A child of fork inherits queues of threads that it does not have, and buckets that they had
 * locked. It drops them all. Users' locks keep their state, which is in their own bytes.
 *
 * A child handler alone would be too late for handlers that were registered before ours, which run
 * first and may unlock or contend. So while any fork is under way, whoever enters the table asks
 * which process it is in. At other times that costs one load.
 */
#include "parkinglot/fork.h"

#include "parkinglot/slot.h"

/* No thread that is alive keeps a bucket locked for this many naps of a millisecond. */
#define LONGEST_BUCKET_HOLD 100

static _Alignas(SYNC_CACHE_LINE) uint32_t forks_under_way;

/* The process whose threads the table describes, negated while it empties the table. */
static int32_t table_owner;

static uint32_t table_generation; /* atomic */

static void (*reset_the_rest)(void);

/*
 * Atomic: the process had one thread when the fork began. Unless a handler has started another, the
 * child has nothing to forget, and is spared a page fault in each of the tables.
 */
static uint8_t forked_alone;

void sync_fork_init(void (*reset)(void))
{
    reset_the_rest = reset;
    SYNC_IMPL_STORE(&table_owner, sync_platform_process_id(), RELAXED);
}

static bool is_in_use(const struct sync_bucket *bucket)
{
    bool in_use = sync_wordlock_is_locked(&bucket->lock) || bucket->chain;

    for (size_t i = 0; i < SYNC_INBOX_SIZE; i++)
        in_use |= SYNC_IMPL_LOAD(&bucket->inbox[i].ticket, RELAXED) != 0;
    return in_use;
}

static void empty_table(void)
{
    /* Only what is in use is written, to spare the child a copy of every page. */
    for (size_t slot = 0; slot < SYNC_SLOT_COUNT; slot++) {
        if (!sync_bucket_was_used(slot))
            continue;
        if (is_in_use(&sync_buckets[slot]))
            sync_buckets[slot] = (struct sync_bucket){0};
        sync_slot_forget_waiters(slot);
    }
    (void)SYNC_IMPL_FETCH_ADD(&table_generation, 1, RELAXED);
    sync_membarrier_forget_callers();
    sync_platform_forget_sleepers();
    reset_the_rest();
}

/* An earlier child handler may have started threads, so several can arrive here at once. */
static void own_table(void)
{
    const int32_t self = sync_platform_process_id();
    sigset_t mask;

    for (int32_t owner; (owner = SYNC_IMPL_LOAD(&table_owner, ACQUIRE)) != self;) {
        if (owner == -self) {
            sync_platform_nap();
            continue;
        }
        sync_platform_block_signals(&mask);
        if (SYNC_IMPL_CAS(&table_owner, &owner, -self, RELAXED, RELAXED)) {
            if (!SYNC_IMPL_LOAD(&forked_alone, RELAXED) || !sync_platform_is_single_threaded())
                empty_table();
            /* These pair with the acquires in sync_fork_is_under_way() and above. */
            SYNC_IMPL_STORE(&forks_under_way, 0, RELEASE);
            SYNC_IMPL_STORE(&table_owner, self, RELEASE);
        }
        sync_platform_restore_signals(&mask);
    }
}

bool sync_fork_is_under_way(void)
{
    return SYNC_IMPL_UNLIKELY(SYNC_IMPL_LOAD(&forks_under_way, ACQUIRE) != 0);
}

uint32_t sync_table_generation(void)
{
    return SYNC_IMPL_LOAD(&table_generation, RELAXED);
}

bool sync_table_is_inherited(void)
{
    return sync_fork_is_under_way() &&
           SYNC_IMPL_LOAD(&table_owner, RELAXED) != sync_platform_process_id();
}

void sync_table_reset_if_forked(void)
{
    if (sync_fork_is_under_way())
        own_table();
}

/* It waits a while, because a child of vfork looks the same, and there the holder will unlock. */
bool sync_bucket_is_lockable(const struct sync_bucket *bucket)
{
    const int32_t owner = SYNC_IMPL_LOAD(&table_owner, RELAXED);

    if (!sync_wordlock_is_locked(&bucket->lock) || !owner || owner == sync_platform_process_id())
        return true;
    for (int naps = 0; naps < LONGEST_BUCKET_HOLD && sync_wordlock_is_locked(&bucket->lock); naps++)
        sync_platform_nap();
    return !sync_wordlock_is_locked(&bucket->lock);
}

void sync_fork_prepare(void)
{
    sync_table_reset_if_forked();
    SYNC_IMPL_STORE(&forked_alone, sync_platform_is_single_threaded(), RELAXED);
    /* Pairs with the acquire in own_table(), for a thread that still has to see it emptied. */
    SYNC_IMPL_STORE(&table_owner, sync_platform_process_id(), RELEASE);
    /* Pairs with the acquire in sync_fork_is_under_way(), after which table_owner is read. */
    (void)SYNC_IMPL_FETCH_ADD(&forks_under_way, 1, RELEASE);
}

void sync_fork_finish_in_parent(void)
{
    (void)SYNC_IMPL_FETCH_ADD(&forks_under_way, UINT32_MAX, RELAXED);
}

void sync_fork_finish_in_child(void)
{
    sync_table_reset_if_forked();
    if (sync_fork_is_under_way() && sync_platform_id_may_equal_parents()) {
        SYNC_IMPL_STORE(&table_owner, 0, RELAXED);
        own_table();
    }
}
