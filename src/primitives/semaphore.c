/*
 * The semaphore. Its word is normally the count of permits. While one permit is on offer to a
 * starving sleeper (wait/offer.h), it is RESERVED plus the count of the others.
 *
 * A release wakes as many sleepers as it adds permits, and also every thread in the release queue.
 * That queue holds the starving sleeper, and the sleepers that stand by in case a woken thread
 * never runs (wait/standby.h). A woken thread always tries for a permit, even after its deadline,
 * so that no wake is lost.
 *
 * A lone sleeper waits on the word itself as a futex, where any release can wake it without a lock.
 */
#include <sync/semaphore.h>

#include "copies/forward.h"
#include "parkinglot/fork.h"
#include "parkinglot/slot.h"
#include "parkinglot/unpark.h"
#include "wait/keys.h"
#include "wait/loop.h"
#include "wait/offer.h"
#include "wait/standby.h"
#include "wait/task.h"

#define RESERVED 0xc0000000U

/*
 * The most permits that the word can hold beside a reserved one. With more, there is no need to
 * reserve any. A checked build rejects the values that this leaves unused.
 */
#define MOST_BESIDE_RESERVED 0xffffU

static bool has_reserved(uint32_t word)
{
    return word - RESERVED <= MOST_BESIDE_RESERVED;
}

static sync_park_key_t semaphore_key(const sync_semaphore_t *semaphore)
{
    return sync_park_key(semaphore, SYNC_PARK_KIND_SEMAPHORE);
}

static sync_park_key_t on_word(sync_park_key_t key)
{
    return sync_park_key(key.address, key.kind | SYNC_KIND_ON_WORD);
}

static bool may_have_sleepers(sync_park_key_t key)
{
    return sync_inbox_count(key) > 0 || sync_queue_may_exist(key);
}

/* `since` is when the caller began to sleep, which identifies it in an offer, or else 0. */
static bool take_permit(sync_semaphore_t *semaphore, int64_t since)
{
    const sync_park_key_t key = semaphore_key(semaphore);

    for (uint32_t old = SYNC_IMPL_LOAD(&semaphore->impl_count, RELAXED); old != 0;) {
        const bool is_offered = has_reserved(old) && since && sync_offer_is_for(key, since);
        const bool takes_reserved = is_offered || old == RESERVED;

        if (takes_reserved && !is_offered && !sync_has_passed(sync_offer_expiry(key)))
            return false;
        /* Pairs with the release in sync_impl_semaphore_release(). */
        if (SYNC_IMPL_CAS(&semaphore->impl_count, &old, takes_reserved ? old - RESERVED : old - 1,
                          ACQUIRE, RELAXED)) {
            if (takes_reserved)
                sync_offer_end(key);
            return true;
        }
    }
    return false;
}

bool sync_impl_semaphore_reclaim(sync_semaphore_t *semaphore)
{
    SYNC_FORWARD(sync_impl_semaphore_reclaim(semaphore));
    return take_permit(semaphore, 0);
}

static sync_semaphore_t *semaphore_of(const struct sync_block *block)
{
    return (sync_semaphore_t *)block->key.address;
}

static bool takes_permit(struct sync_block *block)
{
    return take_permit(semaphore_of(block), 0);
}

static bool semaphore_spin(struct sync_block *block)
{
    return sync_block_spin(block, takes_permit);
}

static bool is_empty(void *semaphore)
{
    return SYNC_IMPL_LOAD(&((sync_semaphore_t *)semaphore)->impl_count, RELAXED) == 0;
}

static bool has_only_reserved(void *semaphore)
{
    return SYNC_IMPL_LOAD(&((sync_semaphore_t *)semaphore)->impl_count, RELAXED) == RESERVED;
}

/* How many others may be in the queue that the caller has just joined. It may count too many. */
static size_t count_others(sync_park_key_t key)
{
    size_t count = sync_inbox_count(key);

    if (sync_queue_may_exist(key)) {
        const size_t queued = sync_bucket_length(key.address);

        count += queued > 2 ? queued : 2;
    }
    return (count > 0 ? count - 1 : 0) + may_have_sleepers(on_word(key));
}

/*
 * Sleeps on the semaphore's own futex word, where a release can wake it with no bucket lock and no
 * signal mask. Returns false, without sleeping, if there are other sleepers, or if the caller is a
 * task. Sleepers that come later stand by in case this one never runs.
 */
static bool sleep_on_word(sync_park_key_t key, int64_t deadline)
{
    struct sync_waiter self;

    if (may_have_sleepers(key) || sync_current_task().handle)
        return false;
    sync_waiter_init(&self, on_word(key), true, deadline);
    sync_ticket_issue(&self);
    if (!sync_inbox_post(&self, true))
        return false;

    const bool is_alone = sync_slot_settle(key.address) && !may_have_sleepers(key) &&
                          !sync_queue_may_exist(on_word(key));
    if (is_alone)
        sync_platform_sleep((const uint32_t *)key.address, 0, deadline, false);
    (void)sync_park_leave(&self);
    return is_alone;
}

/* Keeps its place in the queue until it is woken, there is a permit, or the deadline passes. */
static void sleep_in_semaphore_queue(const struct sync_sleep *empty, struct sync_standby *standby,
                                     int64_t deadline)
{
    struct sync_waiter self;
    int64_t poll_interval = 0;

    sync_waiter_init(&self, empty->key, true, deadline);
    sync_enqueue(&self);
    for (standby->has_timed_out = false; !sync_has_passed(deadline);) {
        const int64_t until = sync_slot_settle(empty->key.address)
                                  ? deadline
                                  : sync_slot_poll_deadline(&poll_interval, deadline);
        const size_t ahead = count_others(empty->key);

        if (!empty->is_blocked(empty->context) ||
            sync_is_signal(ahead ? sync_standby_sleep(standby, &self, empty, ahead, until)
                                 : sync_sleep_queued(&self, until)))
            break;
    }
    (void)sync_park_leave(&self);
}

static bool semaphore_sleep(struct sync_block *block)
{
    sync_semaphore_t *semaphore = semaphore_of(block);
    const sync_park_key_t release = sync_release_key(block->key);
    const int64_t began = sync_platform_now();
    struct sync_standby standby = {0};
    bool taken;

    for (bool was_woken = false;
         !(taken = take_permit(semaphore, began)) && !sync_has_passed(block->deadline);
         was_woken = true) {
        if (has_only_reserved(semaphore))
            (void)sync_sleep_while(
                &(struct sync_sleep){release, has_only_reserved, semaphore, false},
                sync_earlier(sync_offer_expiry(block->key), block->deadline));
        else if (was_woken && sync_offer_request_if_starving(block->key, began))
            (void)sync_sleep_while(&(struct sync_sleep){release, is_empty, semaphore, false},
                                   block->deadline);
        else if (!sleep_on_word(block->key, block->deadline))
            sleep_in_semaphore_queue(&(struct sync_sleep){block->key, is_empty, semaphore, false},
                                     &standby, block->deadline);
    }
    if (sync_offer_is_for(block->key, began))
        sync_offer_end(block->key);
    return taken;
}

/* If the semaphore is full the permit cannot go back, and the thread keeps it. */
static bool semaphore_give_back(struct sync_block *block)
{
    return sync_impl_semaphore_release(semaphore_of(block), 1);
}

bool sync_impl_semaphore_wait(sync_semaphore_t *semaphore, sync_deadline_t deadline)
{
    SYNC_FORWARD(sync_impl_semaphore_wait(semaphore, deadline));
    static const struct sync_block_ops ops = {semaphore_spin, semaphore_sleep, semaphore_give_back};
    struct sync_block block = sync_block_on(&ops, semaphore_key(semaphore), deadline.nanoseconds);

    /* No leases: a release from a signal handler must not have to wait for one to be revoked. */
    block.lease_time = SYNC_LEASE_NEVER;
    return sync_block(&block);
}

/*
 * Signals are blocked because no other release can wake a sleeper that we have dequeued. A handler
 * could otherwise interrupt us, release in vain, and then block this thread. A new child of fork
 * has no sleepers to wake.
 */
static SYNC_OUT_OF_LINE void wake_sleepers(sync_park_key_t key, uint32_t count, bool is_offer)
{
    sigset_t mask;

    if (may_have_sleepers(on_word(key)) && sync_platform_wake((const uint32_t *)key.address))
        count -= SYNC_WAKE_IS_EXACT; /* or an earlier release may have woken that sleeper */
    if (!(count > 0 && may_have_sleepers(key)) && !may_have_sleepers(sync_release_key(key)))
        return;
    if (sync_table_is_inherited() || !sync_bucket_is_lockable(sync_bucket_of(key.address)))
        return;
    sync_platform_block_signals(&mask);
    if (sync_unpark(sync_release_key(key), SIZE_MAX) == 0 && is_offer)
        sync_offer_end(key);
    (void)sync_unpark(key, count);
    sync_platform_restore_signals(&mask);
}

static uint32_t permits_in(uint32_t word)
{
    return has_reserved(word) ? word - RESERVED + 1 : word;
}

uint32_t sync_semaphore_value(const sync_semaphore_t *semaphore)
{
    return permits_in(SYNC_IMPL_LOAD(&semaphore->impl_count, RELAXED));
}

/* The word with `count` more permits, or 0 if they do not fit. */
static uint32_t with_permits(uint32_t word, uint32_t count)
{
    if (has_reserved(word) && count <= MOST_BESIDE_RESERVED && has_reserved(word + count))
        return word + count;
    word = permits_in(word);
    return (uint64_t)word + count > SYNC_SEMAPHORE_MAX ? 0 : word + count;
}

bool sync_impl_semaphore_release(sync_semaphore_t *semaphore, uint32_t count)
{
    SYNC_FORWARD(sync_impl_semaphore_release(semaphore, count));
    const sync_park_key_t key = semaphore_key(semaphore);
    uint32_t old = SYNC_IMPL_LOAD(&semaphore->impl_count, RELAXED);
    const bool is_offer =
        old == 0 && count - 1 <= MOST_BESIDE_RESERVED &&
        sync_slot_shows_armed(sync_slot_read(sync_slot_of(semaphore)), semaphore) &&
        sync_offer_begin(key);
    uint32_t word;

    if (count == 0)
        return true;
    do {
        word = is_offer && old == 0 ? RESERVED + count - 1 : with_permits(old, count);
        if (word == 0)
            return false;
        /* Pairs with the acquires in sync_impl_semaphore_take() and take_permit(). */
    } while (!SYNC_IMPL_CAS(&semaphore->impl_count, &old, word, RELEASE, RELAXED));
    if (sync_slot_needs_wake(semaphore))
        wake_sleepers(key, count, is_offer);
    return true;
}

/* The caller may be in a signal handler, so the message cannot look up the object's name. */
void sync_impl_semaphore_check(const sync_semaphore_t *semaphore, const char *operation)
{
    if ((uintptr_t)semaphore % sizeof *semaphore != 0)
        sync_platform_die(operation, semaphore, -1, "the semaphore is not aligned to 4 bytes");

    const uint32_t word = SYNC_IMPL_LOAD(&semaphore->impl_count, RELAXED);
    if (word > SYNC_SEMAPHORE_MAX && !has_reserved(word))
        sync_platform_die(operation, semaphore, -1,
                          "the count is negative or above SYNC_SEMAPHORE_MAX");
}
