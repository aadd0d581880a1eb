/*
 * Scenarios for the memory orders that the others do not need, or need only in a rare schedule.
 * Most fix their interleaving with steps.h, and many call the layer that has the order directly.
 */
#include "../scenarios/scenarios.h"
#include "microlock/bias.h"
#include "microlock/checked.h"
#include "microlock/handoff.h"
#include "parkinglot/bucket.h"
#include "parkinglot/fork.h"
#include "parkinglot/inbox.h"
#include "primitives/rwlock_transfer.h"
#include "steps.h"
#include "wait/observers.h"
#include "wait/registry.h"
#include "wait/sleep_wrapper.h"

#define CONDVAR ((sync_condvar_t *)z)
#define MUTEX ((sync_mutex_t *)x)
#define RWLOCK ((sync_rwlock_t *)x)

/* The bucket's lock, without the fence that follows it in a bucket. */

static void pass_wordlock(void)
{
    static struct sync_wordlock wordlock;

    sync_wordlock_lock(&wordlock);
    TOUCH(0);
    sync_wordlock_unlock(&wordlock);
}

static struct sync_wordlock contended;

static void hold_wordlock(void)
{
    model_step(1);
    sync_wordlock_lock(&contended);
    model_step(3);
    TOUCH(0);
    sync_wordlock_unlock(&contended);
}

static void outwait_spin_for_wordlock(void)
{
    model_step(2);
    model_step_before(4, "sync_wordlock_lock", "exchange");
    sync_wordlock_lock(&contended);
    TOUCH(0);
    sync_wordlock_unlock(&contended);
}

/* Wakeups. These sleepers do not park, since a futex would order them by itself. */

static struct sync_waiter waiters[2];

static void init_waiter(unsigned index, const uint8_t *address, uint32_t kind, bool armed)
{
    sync_waiter_init(&waiters[index], sync_park_key(address, kind), armed, SYNC_NEVER);
    sync_ticket_issue(&waiters[index]);
}

static void queue_waiter(unsigned index)
{
    sync_bucket_acquire(sync_bucket_of(x));
    (void)sync_queue_append(&waiters[index].node);
    sync_bucket_release(sync_bucket_of(x));
}

static void remove_queued_waiters(void)
{
    sync_bucket_acquire(sync_bucket_of(x));
    for (size_t index = 0; index < 2; index++) {
        if (waiters[index].node.queued)
            (void)sync_queue_remove(&waiters[index].node);
    }
    TOUCH(0);
    sync_bucket_release(sync_bucket_of(x));
}

static void one_queued(void)
{
    untouched();
    init_waiter(0, x, 0, false);
    queue_waiter(0);
}

static void one_waiter(void)
{
    untouched();
    init_waiter(0, x, 0, false);
}

static void send_signal(void)
{
    model_step(1);
    TOUCH(0);
    sync_wakeup_send(&waiters[0].wakeup);
}

static void see_signal(void)
{
    model_step(2);
    if (sync_is_signal(sync_waiter_state(&waiters[0])))
        TOUCH(0);
}

static void interrupt_waiter(void)
{
    model_step(1);
    sync_bucket_acquire(sync_bucket_of(x));
    (void)sync_waiter_interrupt(&waiters[0]);
    sync_bucket_release(sync_bucket_of(x));
}

static void see_interrupt(void)
{
    model_step(2);
    sync_wakeup_prepare(&waiters[0].wakeup);
    MODEL_ASSERT(SYNC_IMPL_LOAD(&waiters[0].interrupted, RELAXED));
    remove_queued_waiters();
}

/* The inbox, the key filter and the slot. */

static void post_and_dequeue(void)
{
    const unsigned own = model_thread();
    struct sync_waiter *dequeued;

    model_step(own + 1);
    init_waiter(own, x, own, false);
    MODEL_ASSERT(sync_inbox_post(&waiters[own], false));
    MODEL_ASSERT(sync_inbox_dequeue(sync_park_key(x, own), SYNC_ANY_TICKET, &dequeued));
    MODEL_ASSERT(dequeued == &waiters[own]);
}

static void one_posted(void)
{
    one_waiter();
    MODEL_ASSERT(sync_inbox_post(&waiters[0], false));
}

static void move_inbox(void)
{
    model_step(2);
    sync_bucket_acquire(sync_bucket_of(x));
    sync_bucket_release(sync_bucket_of(x));
}

static void find_moved_waiter(void)
{
    model_step(1);
    model_step(3);
    MODEL_ASSERT(sync_key_has_waiter(sync_park_key(x, 0)));
    remove_queued_waiters();
}

/* It reads the cell's ticket before the move, and its key after the cell has been reused. */
static void find_waiter_across_reuse(void)
{
    model_step(1);
    model_step_before(1, "ticket_in", "load");
    model_step_before(4, "ticket_in", "load");
    MODEL_ASSERT(sync_key_has_waiter(sync_park_key(x, 0)));
    model_step(4);
    remove_queued_waiters();
}

static void reuse_cell(void)
{
    model_step(3);
    MODEL_ASSERT(sync_inbox_post(&waiters[1], false));
    model_step(5);
    remove_queued_waiters();
}

static void next_has_other_address(void)
{
    one_posted();
    init_waiter(1, y, 0, false);
}

static void next_has_other_kind(void)
{
    one_posted();
    init_waiter(1, x, 1, false);
}

static void post_and_see_no_lock(void)
{
    model_step(1);
    MODEL_ASSERT(sync_inbox_post(&waiters[0], false));
    (void)sync_slot_settle(x);
    MODEL_ASSERT(!sync_queue_may_exist(sync_park_key(x, 0)));
}

static void lock_and_find_posted(void)
{
    model_step(2);
    sync_bucket_acquire(sync_bucket_of(x));
    MODEL_ASSERT(waiters[0].node.queued);
    sync_bucket_release(sync_bucket_of(x));
    remove_queued_waiters();
}

/* As a broadcaster frees a condvar whose last waiter has just timed out. */
static void touch_if_no_queue(void)
{
    model_step(1);
    model_step_before(3, "sync_queue_may_exist", "load");
    if (!sync_queue_may_exist(sync_park_key(x, 0)))
        TOUCH(0);
}

static void leave_queue(void)
{
    model_step(2);
    remove_queued_waiters();
}

/* The slot shows a queue already, so moving the other waiter changes only its filter and tag. */
static void queued_and_posted_armed(void)
{
    untouched();
    init_waiter(1, y, 0, true);
    queue_waiter(1);
    init_waiter(0, x, 0, true);
    MODEL_ASSERT(sync_inbox_post(&waiters[0], false));
}

static void see_moved_waiter_armed(void)
{
    model_step(1);
    model_step(3);
    MODEL_ASSERT(sync_slot_needs_wake(x));
    remove_queued_waiters();
}

/* Turning membarrier off. */

static void touch_while_allowed(void)
{
    sigset_t mask;

    if (!sync_membarrier_enter(&mask))
        return;
    TOUCH(0);
    sync_membarrier_leave(&mask);
}

static void forbid_and_touch(void)
{
    (void)sync_membarrier_forbid();
    TOUCH(0);
}

/* The condvar. The waiter joins the count, and leaves it after the other has held the lock. */

static void time_out(void)
{
    model_step(1);
    sync_microlock_lock(lock);
    model_step_before(1, "change_count", "cas");
    model_step_before(3, "change_count", "cas");
    MODEL_ASSERT(!sync_condvar_wait_until(CONDVAR, lock, sync_deadline_at(0)));
    unlock();
}

static void pass_before_timeout(void)
{
    model_step(2);
    pass();
    model_step(4);
}

static void signal_and_free(void)
{
    pass_before_timeout();
    sync_condvar_signal(CONDVAR);
    model_free(CONDVAR);
}

static void broadcast_and_free(void)
{
    pass_before_timeout();
    sync_condvar_broadcast(CONDVAR);
    model_free(CONDVAR);
}

/* Checked locks. */

/* The keys differ, but share a set of the table, and so an entry. */
static void record_and_forget(void)
{
    const uint32_t offset = (uint32_t)(sync_impl_hash(x, 10) - sync_impl_hash(z, 10));
    const sync_park_key_t key = model_thread() ? sync_park_key(z, offset) : sync_park_key(x, 0);

    model_step(model_thread() + 1);
    MODEL_ASSERT(sync_owners_record(key));
    MODEL_ASSERT(sync_owners_find(key) == SYNC_OWNER_CALLER);
    sync_owners_forget(key);
}

static void lock_and_record(void)
{
    const struct sync_lockword word = sync_lockword_of_byte(lock);

    sync_microlock_lock(lock);
    sync_checked_record(&word);
}

static void discarded_while_held(void)
{
    untouched();
    lock_and_record();
    SYNC_IMPL_STORE(x, 0, RELAXED);
}

static void own_reused_lock(void)
{
    model_step(1);
    lock_and_record();
}

static void disown_reused_lock(void)
{
    const struct sync_lockword word = sync_lockword_of_byte(lock);

    model_step(2);
    MODEL_ASSERT(sync_checked_owner(&word) != SYNC_OWNER_CALLER);
}

/* Fork's handlers. The threads stand for those of the parent, or for new ones in the child. */

static void prepare_fork(void)
{
    sync_fork_prepare();
    sync_lock_withdraw_offers();
}

static void wait_until_step_5(void)
{
    model_step(1);
    model_step_before(5, "sync_wakeup_prepare", "cas");
    pass();
}

static void offer_during_fork(void)
{
    model_step(2);
    model_step_before(4, "free_cell", "store");
    unlock_fair();
    model_step(4);
    MODEL_ASSERT(!sync_microlock_is_locked(lock));
}

static void fork_at_step_3(void)
{
    model_step(3);
    prepare_fork();
}

/* It stops short of the next bucket, whose fence would hide a weak order. */
static void withdraw_offer(void)
{
    model_step(3);
    model_step_before(3, "end_offer", "add");
    model_step_before(6, "try_word", "cas");
    prepare_fork();
}

static void offer_and_fork(void)
{
    model_step(2);
    unlock_fair();
    model_step(4);
    prepare_fork();
    MODEL_ASSERT(!sync_microlock_is_locked(lock));
}

static void reset_the_rest(void)
{
    TOUCH(0);
}

static void in_child(void)
{
    untouched();
    sync_fork_init(reset_the_rest);
    sync_fork_prepare();
    model_forks++;
}

static void empty_table(void)
{
    model_step(1);
    sync_table_reset_if_forked();
}

static void empty_table_and_fork(void)
{
    empty_table();
    sync_fork_prepare();
}

static void see_empty_table(void)
{
    model_step(2);
    sync_table_reset_if_forked();
    PEEK(0);
}

static void in_child_without_handlers(void)
{
    untouched();
    model_forks++;
}

static void fork_at_step_1(void)
{
    model_step(1);
    sync_fork_prepare();
}

static void see_own_table(void)
{
    model_step(2);
    MODEL_ASSERT(!sync_table_is_inherited());
}

/* Hooks and observers. */

static struct sync_registry registry;

static void register_first(void)
{
    model_step(1);
    MODEL_ASSERT(sync_registry_add(&registry, x));
}

static void read_and_unregister(void)
{
    model_step(2);
    if (!sync_registry_get(&registry, 0))
        return;
    MODEL_ASSERT(registry.generations[0] == 1);
    MODEL_ASSERT(sync_registry_remove(&registry, x) == 0);
    /* As an observer's caller may, which the remover waits for. */
    MODEL_ASSERT(registry.generations[0] == 1);
    sync_registry_free_index(&registry, 0);
}

static void register_again(void)
{
    model_step(3);
    (void)sync_registry_add(&registry, y);
}

static void peek_at_event(void *unused, const sync_observer_event_t *event)
{
    (void)unused, (void)event;
    PEEK(1);
}

static const sync_observer_t observer = {peek_at_event, NULL};

static void observed(void)
{
    untouched();
    MODEL_ASSERT(sync_observer_add(&observer));
}

/* The end of a wait that began under this observer. Unlike a beginning, it makes no fence. */
static void report_event(void)
{
    struct sync_observed wait = {.event.key = sync_park_key(x, 0), .generations = {1}};

    sync_observe_end(&wait, true);
}

static void remove_observer(void)
{
    MODEL_ASSERT(sync_observer_remove(&observer));
    TOUCH(1);
}

static bool peek_and_decline(void)
{
    PEEK(0);
    return false;
}

static void install_wrapper(void)
{
    static const struct sync_sleep_wrapper wrapper = {.applies = peek_and_decline};

    model_step(1);
    TOUCH(0);
    sync_sleep_wrapper_install(&wrapper);
}

static void ask_wrapper(void)
{
    model_step(2);
    MODEL_ASSERT(!sync_sleep_wrapper());
}

/* The rwlock. */

static void read_in_shard(unsigned index)
{
    use_shard(index);
    sync_rwlock_read_lock(RWLOCK);
}

static void leave_as_another(void)
{
    PEEK(0);
    MODEL_ASSERT(sync_rw_leave_atomically(RWLOCK));
}

/* Transfers are on, and groups 0 and 1 are named. */
static void transfers_on(void)
{
    nothing_held();
    read_in_shard(2);
    leave_as_another();
    for (unsigned index = 0; index < 2; index++) {
        read_in_shard(index);
        read_unlock();
    }
}

static void held_with_transfers_on(void)
{
    transfers_on();
    read_in_shard(0);
}

/* Its second hold outlasts its entry, and both end while the writer looks for readers. */
static void read_twice_behind_writer(void)
{
    model_step(2);
    read_in_shard(0);
    model_step(4);
    MODEL_ASSERT(sync_rwlock_read_trylock_recursive(RWLOCK));
    read_unlock();
    read_unlock();
}

static void write_across_reads(void)
{
    model_step(1);
    model_step_before(3, "change_mode", "cas");
    model_step_before(5, "sync_rw_tier_shows_readers", "load");
    if (sync_rwlock_write_trylock(RWLOCK))
        write_unlock();
}

/* Another thread's hold moves from this thread's entry to the count, and on to a new entry. */
static void move_hold_twice(void)
{
    model_step(2);
    MODEL_ASSERT(sync_rw_join_count(RWLOCK));
    MODEL_ASSERT(sync_rw_leave_transferable(RWLOCK));
    model_step(4);
    read_in_shard(1);
    leave_as_another();
}

static void chase_hold(void)
{
    model_step(1);
    model_step_before(3, "retire_or_count", "load");
    model_step_before(5, "sync_rw_leave_count_if_any", "cas");
    leave_as_another();
}

static void chase_hold_late(void)
{
    model_step(1);
    model_step(3);
    model_step(5);
    leave_as_another();
}

static void leave_at_step_1(void)
{
    model_step(1);
    PEEK(0);
    MODEL_ASSERT(sync_rw_leave_transferable(RWLOCK));
}

static void write_at_step_2(void)
{
    model_step(2);
    pass_write();
}

static void three_entries_held(void)
{
    nothing_held();
    for (unsigned index = 3; index-- > 0;)
        read_in_shard(index);
}

/* It has found transfers off, so no other thread may end this hold. */
static void clear_entry_slowly(void)
{
    model_step(1);
    model_step_before(4, "sync_rw_leave_shard", "store");
    MODEL_ASSERT(sync_rw_leave_transferable(RWLOCK));
    model_step(4);
    pass_write();
}

static void leave_in_turn(void)
{
    model_step(model_thread() + 1);
    leave_as_another();
}

/* The mutex's bias. */

static void earn_bias(void)
{
    SYNC_IMPL_STORE(&MUTEX->impl_state,
                    sync_impl_mutex_owner(SYNC_IMPL_THREAD_ID()) - SYNC_IMPL_MUTEX_STREAK_STEP,
                    RELAXED);
    sync_mutex_lock(MUTEX);
}

static void biased(void)
{
    nothing_held();
    earn_bias();
    sync_mutex_unlock(MUTEX);
}

static void fail_to_revoke(void)
{
    const uint64_t state = SYNC_IMPL_LOAD(&MUTEX->impl_state, RELAXED);

    MODEL_ASSERT(!(state & SYNC_IMPL_MUTEX_BIASED) || !sync_bias_revoke(&MUTEX->impl_state, state));
}

/* A revoker then makes no fence, which would hide a weak order. */
static void past_disable(void)
{
    nothing_held();
    sync_membarrier_disable();
}

static void grant_at_step_1(void)
{
    model_step(1);
    earn_bias();
}

static void hold_until_step_4(void)
{
    model_step(1);
    sync_mutex_lock(MUTEX);
    model_step(4);
    sync_mutex_unlock(MUTEX);
}

/* The part of sync_membarrier_disable() that concerns biases. */
static void stop_biases(void)
{
    model_step(2);
    MODEL_ASSERT(sync_membarrier_forbid() && sync_membarrier_begin_stopping_biases());
    MODEL_ASSERT(sync_membarrier_call_anyway());
    sync_membarrier_finish_stopping_biases();
}

static void see_biased_hold(void)
{
    const uint64_t state = SYNC_IMPL_LOAD(&MUTEX->impl_state, RELAXED);

    model_step(3);
    sync_membarrier_fence_bias_owners();
    MODEL_ASSERT(sync_bias_holds(&MUTEX->impl_state, state));
}

static void revoke_at_step_2(void)
{
    model_step(2);
    fail_to_revoke();
}

/* The revoker's fence comes between the owner's check for revokers and its new grant. */
static void give_up_and_regrant(void)
{
    model_step(1);
    sync_mutex_lock(MUTEX);
    model_step(3);
    sync_mutex_unlock_fair(MUTEX);
    model_step_before(5, "free_entry_of", "load");
    earn_bias();
    model_step(5);
    (void)SYNC_IMPL_FETCH_OR(&MUTEX->impl_state, SYNC_IMPL_MUTEX_MARK, RELAXED);
}

static void revoke_across_regrant(void)
{
    model_step(2);
    model_step_before(4, "sync_membarrier_enter", "add");
    model_step_before(6, "mark_and_take", "cas");
    fail_to_revoke();
}

/* clang-format off */
const struct scenario directed_scenarios[] = {
    {"order-wordlock", 0, 0, untouched, {pass_wordlock, pass_wordlock}},
    {"order-wordlock-contended", 0, 0, untouched, {hold_wordlock, outwait_spin_for_wordlock}},
    {"order-signal", 0, 0, one_waiter, {send_signal, see_signal}},
    {"order-interrupt", 0, 0, one_queued, {interrupt_waiter, see_interrupt}},
    {"order-cell-reused", 0, 0, untouched, {post_and_dequeue, post_and_dequeue}},
    {"order-moved", 0, 0, one_posted, {find_moved_waiter, move_inbox}},
    {"order-moved-new-address", 0, 0, next_has_other_address, {find_waiter_across_reuse, move_inbox, reuse_cell}},
    {"order-moved-new-kind", 0, 0, next_has_other_kind, {find_waiter_across_reuse, move_inbox, reuse_cell}},
    {"order-moved-armed", 0, 0, queued_and_posted_armed, {see_moved_waiter_armed, move_inbox}},
    {"order-posted", 0, 0, one_waiter, {post_and_see_no_lock, lock_and_find_posted}},
    {"order-queue-ends", 0, 0, one_queued, {touch_if_no_queue, leave_queue}},
    {"order-membarrier-off", 0, QUIET, untouched, {touch_while_allowed, forbid_and_touch}},
    {"order-signal-and-free", 0, 0, untouched, {signal_and_free, time_out}},
    {"order-broadcast-and-free", 0, 0, untouched, {broadcast_and_free, time_out}},
    {"order-owners", 0, 0, untouched, {record_and_forget, record_and_forget}},
    {"order-owner-replaced", 0, 0, discarded_while_held, {disown_reused_lock, own_reused_lock}},
    {"order-fork-and-offer", 0, 0, held, {offer_during_fork, wait_until_step_5, fork_at_step_3}},
    {"order-two-forks", 0, 0, held, {offer_and_fork, wait_until_step_5, withdraw_offer}},
    {"order-child", 0, 0, in_child, {empty_table, see_empty_table}},
    {"order-child-forks", 0, 0, in_child, {empty_table_and_fork, see_empty_table}},
    {"order-raw-child-forks", 0, 0, in_child_without_handlers, {fork_at_step_1, see_own_table}},
    {"order-registry", 0, 0, untouched, {register_first, read_and_unregister, register_again}},
    {"order-observer", 0, 0, observed, {report_event, remove_observer}},
    {"order-sleep-wrapper", 0, 0, untouched, {install_wrapper, ask_wrapper}},
    {"order-second-hold", 0, QUIET, shard_marked, {read_twice_behind_writer, write_across_reads}},
    {"order-second-hold-transfers", 0, QUIET, transfers_on, {read_twice_behind_writer, write_across_reads}},
    {"order-hold-moves", 0, QUIET, held_with_transfers_on, {move_hold_twice, chase_hold}},
    {"order-hold-has-moved", 0, QUIET, held_with_transfers_on, {move_hold_twice, chase_hold_late}},
    {"order-entry-cleared", 0, QUIET, shard_held, {leave_at_step_1, write_at_step_2}},
    {"order-entry-retired", 0, QUIET, held_with_transfers_on, {leave_at_step_1, write_at_step_2}},
    {"order-transfers-begin", 0, QUIET | MEMBARRIER_IN_TURNS, three_entries_held, {clear_entry_slowly, leave_in_turn, leave_in_turn}},
    {"order-biases-stop", 0, QUIET | MEMBARRIER_IN_TURNS, biased, {hold_until_step_4, stop_biases, see_biased_hold}},
    {"order-grant", 0, QUIET, past_disable, {grant_at_step_1, revoke_at_step_2}},
    {"order-regrant", 0, QUIET, biased, {give_up_and_regrant, revoke_across_regrant}},
    {0},
};
/* clang-format on */
