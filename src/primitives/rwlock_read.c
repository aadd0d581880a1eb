/* The rwlock's readers. rwword.h has the word, and sync/impl/lanes.h the usual path. */
#include "parkinglot/names.h"
#include "parkinglot/observers.h"
#include "parkinglot/park.h"
#include "parkinglot/slot.h"
#include "parkinglot/unpark.h"
#include "primitives/backoff.h"
#include "primitives/rwword.h"

/* Letting readers in at every unlock would make each write wait for them all to be scheduled. */
#define READER_TURN_TIME SYNC_MILLISECOND

struct sync_lane sync_lanes[SYNC_LANE_COUNT];
SYNC_IMPL_THREAD_LOCAL struct sync_impl_reader sync_impl_this_reader;

/* A reader has left, and the word is only a key. */
static SYNC_OUT_OF_LINE void wake_drainer(const void *left)
{
    (void)sync_unpark(sync_park_key(left, SYNC_PARK_KIND_RWLOCK_DRAIN), SIZE_MAX, NULL, NULL);
}

void sync_impl_rwlock_read_wake(const sync_rwlock_t *released)
{
    if (!sync_slot_needs_wake(released, 0))
        return;
    sync_observe_release(sync_park_key(released, SYNC_PARK_KIND_RWLOCK_READ));
    wake_drainer(released);
}

static bool join_count(uint32_t *word)
{
    uint32_t old = SYNC_IMPL_LOAD(word, RELAXED);

    while (!(old & SYNC_RW_CLOSED) && old < SYNC_RW_READERS) {
        /* Pairs with the releases that clear CLOSED, in rwlock_write.c. */
        if (SYNC_IMPL_CAS(word, &old, old + SYNC_RW_READER, ACQUIRE, RELAXED))
            return true;
    }
    return false;
}

void sync_impl_rwlock_read_release(sync_rwlock_t *lock)
{
    /* Pairs with the acquires in close_to_readers() and has_readers(). */
    const uint32_t old = SYNC_IMPL_FETCH_ADD(&lock->impl_state, -SYNC_RW_READER, RELEASE);

    if (old < 2 * SYNC_RW_READER && !sync_impl_nobody_to_wake(lock))
        sync_impl_rwlock_read_wake(lock);
}

static bool has_claims(const struct sync_impl_reader *reader)
{
    for (size_t entry = 0; entry < 1 << SYNC_IMPL_LANE_BITS; entry++) {
        if (reader->claims[entry])
            return true;
    }
    return false;
}

void sync_rw_change_lane(void)
{
    static uint32_t moves;
    struct sync_impl_reader *self = &SYNC_IMPL_MINE(sync_impl_this_reader);
    const uint32_t next = SYNC_IMPL_FETCH_ADD(&moves, 1, RELAXED) % SYNC_LANE_COUNT;

    self->lane = sync_lanes[next].entries;
    self->lane_bit = SYNC_RW_FIRST_LANE << next;
}

/* The thread has no lane yet, or its entry is taken. It moves on if it can, for the next time. */
bool sync_impl_lane_find(uint32_t *word)
{
    sync_rw_drop_stale_claim((sync_rwlock_t *)word);
    if (!has_claims(&SYNC_IMPL_MINE(sync_impl_this_reader)))
        sync_rw_change_lane();
    return join_count(word);
}

/* The entry is ours, but `state` is closed or does not name our lane. */
bool sync_impl_lane_name(uint32_t *word, uint32_t state)
{
    const uint32_t lane_bit = SYNC_IMPL_MINE(sync_impl_this_reader).lane_bit;

    while (!(state & SYNC_RW_CLOSED)) {
        /* It acquires as join_count() does. The release is of our claim, to whoever closes. */
        if (SYNC_IMPL_CAS(word, &state, state | lane_bit, ACQ_REL, RELAXED))
            return true;
    }
    sync_impl_lane_withdraw(word);
    if (!sync_impl_nobody_to_wake(word) && sync_slot_needs_wake(word, 0))
        wake_drainer(word);
    return false;
}

/* It looks first, because repeated claims that were bound to fail would keep a writer waiting. */
bool sync_impl_rwlock_read_try(sync_rwlock_t *lock)
{
    return (!(sync_rw_read(lock) & SYNC_RW_CLOSED) || sync_rw_drop_parents_waiter(lock)) &&
           sync_impl_lane_enter(&lock->impl_state);
}

static sync_rwlock_t *lock_to_read(const struct sync_block *block)
{
    return (sync_rwlock_t *)block->key.address;
}

static bool starts_reading(struct sync_block *block)
{
    return sync_impl_rwlock_read_try(lock_to_read(block));
}

/* What a sleep gets must be counted: another thread may have to give it back. */
static bool joins_count(struct sync_block *block)
{
    return join_count(&lock_to_read(block)->impl_state);
}

static bool read_spin(struct sync_block *block)
{
    return sync_backoff_and_spin(block, starts_reading);
}

static bool is_closed(void *lock)
{
    return (sync_rw_read(lock) & SYNC_RW_CLOSED) != 0;
}

static bool read_sleep(struct sync_block *block)
{
    const int64_t turn = sync_platform_now() + READER_TURN_TIME;
    sync_park_options_t options = {.validate = is_closed, .context = lock_to_read(block)};

    for (;;) {
        uintptr_t answer = 0;

        if (sync_park(block->key, &options, block->deadline, &answer) == SYNC_PARK_TIMED_OUT)
            return false;
        if (answer == SYNC_RW_ADMITTED || sync_block_spin(block, joins_count))
            return true;
        if ((sync_rw_read(lock_to_read(block)) & (SYNC_RW_READERS | SYNC_RW_CLOSED)) ==
            SYNC_RW_READERS)
            sync_misuse("sync_rwlock_read_lock", block->key.address, -1,
                        "it is held for reading 65,535 times, which is the limit");
        if (sync_has_passed(block->deadline))
            return false;
        if (sync_has_passed(turn))
            options.token = SYNC_RW_STARVING;
    }
}

static bool read_give_back(struct sync_block *block)
{
    sync_impl_rwlock_read_release(lock_to_read(block));
    return true;
}

bool sync_impl_rwlock_read_wait(sync_rwlock_t *lock, sync_deadline_t deadline)
{
    static const struct sync_block_ops ops = {read_spin, read_sleep, read_give_back};
    struct sync_block block =
        sync_block_on(&ops, sync_park_key(lock, SYNC_PARK_KIND_RWLOCK_READ), deadline.nanoseconds);

    return sync_block(&block);
}
