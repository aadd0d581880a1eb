#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>

#include "parkinglot/slot.h"
#include "tests/harness/primitives.h"

/* Each event as a letter: Began, Released, Ended or Timed out. */
struct log {
    sync_observer_t observer;
    sync_microlock_t lock;
    char letters[32];
    sync_observer_event_t began;
    char name[SYNC_NAME_SIZE];
    bool has_enough;
};

static void note(void *context, const sync_observer_event_t *event)
{
    struct log *log = context;

    SYNC_MICROLOCK_GUARD(&log->lock);
    log->letters[strlen(log->letters)] = "BERT"[event->timed_out ? 3 : event->type];
    if (event->type == SYNC_OBSERVED_WAIT_BEGAN)
        log->began = *event;
    if (event->type == SYNC_OBSERVED_WAIT_ENDED)
        CHECK(event->began == log->began.began && event->key.kind == log->began.key.kind);
    CHECK(event->key.address == log->began.key.address);
    (void)snprintf(log->name, sizeof log->name, "%s", event->name ? event->name : "");
    *event->enough = log->has_enough;
    errno = ERANGE;
}

static void subscribe(struct log *log)
{
    *log = (struct log){.observer = {note, log}};
    CHECK(sync_observer_add(&log->observer));
}

static const char *unsubscribe(struct log *log)
{
    CHECK(sync_observer_remove(&log->observer));
    return log->letters;
}

static sync_microlock_t lock;

TEST(uncontended_calls_report_nothing_and_stay_inline)
{
    struct log log;

    needs_linux_back_end();
    make_quiet(&lock);
    subscribe(&log);
    sync_microlock_lock(&lock);
    assert_false(sync_microlock_trylock(&lock));
    sync_microlock_unlock_fair(&lock);
    assert_true(sync_impl_slot_is_quiet(&lock));
    assert_string_equal(unsubscribe(&log), "");
}

TEST(each_observer_sees_a_wait_once_with_its_name)
{
    struct task waiter = {pass_lock, &lock};
    struct log logs[2];
    const int64_t start = now_ns();

    assert_true(sync_name_set(&lock, "cache"));
    subscribe(&logs[0]);
    subscribe(&logs[1]);
    sync_microlock_lock(&lock);
    start_asleep(&waiter);
    interrupt(&waiter);
    assert_int_equal(parked_count(), 1);
    errno = EDOM;
    sync_microlock_unlock(&lock);
    assert_int_equal(errno, EDOM);
    finish(&waiter);
    for (int i = 0; i < 2; i++) {
        assert_string_equal(unsubscribe(&logs[i]), "BRE");
        assert_string_equal(logs[i].name, "cache");
        assert_int_equal(logs[i].began.key.kind, SYNC_PARK_KIND_MICROLOCK);
        assert_in_range(logs[i].began.began, start, now_ns());
    }
    assert_true(sync_name_set(&lock, NULL));
}

static void stop_at_first_event(void *context, const sync_observer_event_t *event)
{
    (void)context;
    *event->enough = true;
    if (event->type == SYNC_OBSERVED_WAIT_BEGAN)
        stop_here();
}

static const sync_observer_t stopper = {stop_at_first_event, NULL};

TEST(a_holder_is_reported_though_its_waiter_has_not_queued)
{
    struct task waiter = {pass_lock, &lock};
    struct log log;

    if (sync_membarrier_is_enabled())
        make_quiet(&lock);
    subscribe(&log);
    assert_true(sync_observer_add(&stopper));
    sync_microlock_lock(&lock);
    start(&waiter);
    await_stopped(&waiter);
    sync_microlock_unlock(&lock);
    resume(&waiter);
    finish(&waiter);
    assert_true(sync_observer_remove(&stopper));
    assert_string_equal(unsubscribe(&log), "BRE");
}

/* Three holds during one wait. The stopper always sets `enough`. */
static void check_releases(bool has_enough, const char *letters)
{
    struct task waiter = {pass_lock, &lock};
    struct log log;

    make_quiet(&lock);
    subscribe(&log);
    log.has_enough = has_enough;
    assert_true(sync_observer_add(&stopper));
    sync_microlock_lock(&lock);
    start(&waiter);
    await_stopped(&waiter);
    for (int i = 0; i < 2; i++) {
        sync_microlock_unlock(&lock);
        sync_microlock_lock(&lock);
    }
    sync_microlock_unlock(&lock);
    resume(&waiter);
    finish(&waiter);
    assert_true(sync_observer_remove(&stopper));
    assert_string_equal(unsubscribe(&log), letters);
}

TEST(releases_go_unreported_once_every_observer_has_enough)
{
    needs_linux_back_end();
    check_releases(false, "BRRRE");
    check_releases(true, "BRE");
}

TEST(a_wait_has_no_name_only_if_the_last_was_enough)
{
    static const uint8_t constant;
    struct log log;
    bool had_enough = false;

    assert_true(sync_name_set(&constant, "constant"));
    subscribe(&log);
    for (int i = 0; i < 6; i++) {
        log.has_enough = i == 1 || i == 2;
        assert_false(sync_atomic_wait_until_u8(&constant, 0, sync_deadline_at(0)));
        assert_string_equal(log.name, had_enough ? "" : "constant");
        had_enough = log.has_enough;
    }
    assert_string_equal(unsubscribe(&log), "BTBTBTBTBTBT");
    assert_true(sync_name_set(&constant, NULL));
}

TEST(a_timeout_is_reported_with_its_deadline)
{
    struct task waiter = {pass_lock, &lock, .deadline = sync_deadline_after(MILLISECOND)};
    struct log log;

    subscribe(&log);
    sync_microlock_lock(&lock);
    start(&waiter);
    finish(&waiter);
    sync_microlock_unlock(&lock);
    assert_string_equal(unsubscribe(&log), "BT");
    assert_int_equal(log.began.deadline.nanoseconds, waiter.deadline.nanoseconds);
}

#define CHECK_WAIT(kind_, letters, wake, ...)                         \
    do {                                                              \
        struct task waiter = {__VA_ARGS__};                           \
        struct log log;                                               \
        subscribe(&log);                                              \
        start_asleep(&waiter);                                        \
        wake;                                                         \
        finish(&waiter);                                              \
        assert_string_equal(unsubscribe(&log), letters);              \
        assert_int_equal(log.began.key.kind, SYNC_PARK_KIND_##kind_); \
    } while (0)

TEST(every_primitive_is_reported_by_kind)
{
    static sync_mutex_t mutex;
    static sync_barrier_t barrier = SYNC_BARRIER_INIT(2);
    static sync_rwlock_t rwlock;
    static sync_semaphore_t semaphore;
    static sync_latch_t latch = SYNC_LATCH_INIT(1);
    static struct monitor monitor;
    static sync_once_t once;
    static uint8_t byte;
    struct task runner = {run_once, &once, true};

    for (int is_biased_hold = 0; is_biased_hold <= 1; is_biased_hold++) {
        if (is_biased_hold)
            make_biased(&mutex);
        sync_mutex_lock(&mutex);
        CHECK_WAIT(MUTEX, "BRE", sync_mutex_unlock(&mutex), pass_mutex, &mutex);
    }
    CHECK_WAIT(BARRIER, "BRE", (void)sync_barrier_wait(&barrier), cross_barrier, &barrier);
    sync_rwlock_write_lock(&rwlock);
    CHECK_WAIT(RWLOCK_READ, "BRE", sync_rwlock_downgrade(&rwlock), pass_rwlock, &rwlock, READ);
    CHECK_WAIT(RWLOCK_WRITE, "BRE", sync_rwlock_read_unlock(&rwlock), pass_rwlock, &rwlock, WRITE);
    CHECK_WAIT(SEMAPHORE, "BE", sync_semaphore_release(&semaphore, 1), take_permit, &semaphore);
    CHECK_WAIT(LATCH, "BRE", sync_latch_count_down(&latch, 1), await_latch, &latch);
    CHECK_WAIT(CONDVAR, "BRE", sync_condvar_broadcast(&monitor.changed), wait_in_monitor, &monitor);
    CHECK_WAIT(ATOMIC, "BRE", set_and_notify(&byte), wait_for_byte, &byte);
    start(&runner);
    await_stopped(&runner);
    CHECK_WAIT(ONCE, "BRE", resume(&runner), run_once, &once);
    finish(&runner);
}

TEST(a_new_observer_at_the_same_address_sees_no_end_without_a_beginning)
{
    struct task waiter = {pass_lock, &lock};
    struct log log;

    subscribe(&log);
    sync_microlock_lock(&lock);
    start_asleep(&waiter);
    assert_string_equal(unsubscribe(&log), "B");
    subscribe(&log);
    log.began.key.address = &lock;
    sync_microlock_unlock(&lock);
    finish(&waiter);
    assert_string_equal(unsubscribe(&log), "R");
}

static void remove_stopper(struct task *task)
{
    task->result = sync_observer_remove(&stopper);
}

static void remove_stopper_in_child(void)
{
    CHECK(sync_observer_remove(&stopper));
}

TEST(removal_waits_for_a_call_that_is_under_way_but_not_in_a_child)
{
    struct task waiter = {pass_lock, &lock}, remover = {.body = remove_stopper};

    needs_posix();
    assert_true(sync_observer_add(&stopper));
    assert_false(sync_observer_add(&stopper));
    sync_microlock_lock(&lock);
    start(&waiter);
    await_stopped(&waiter);
    assert_passes_in_child(remove_stopper_in_child);
    start(&remover);
    while (remover.naps < 2) {
        assert_false(remover.done);
        sched_yield();
    }
    resume(&waiter);
    assert_true(finish(&remover));
    sync_microlock_unlock(&lock);
    finish(&waiter);
}

static void wait_inside(void *events, const sync_observer_event_t *event)
{
    static sync_semaphore_t empty;

    (void)event;
    ++*(int *)events;
    CHECK(!sync_semaphore_acquire_until(&empty, sync_deadline_after(100 * MICROSECOND)));
}

TEST(an_observers_own_waits_are_not_reported)
{
    static const uint8_t constant;
    int events = 0;
    const sync_observer_t observer = {wait_inside, &events};

    assert_true(sync_observer_add(&observer));
    assert_false(sync_atomic_wait_until_u8(&constant, 0, sync_deadline_at(0)));
    assert_true(sync_observer_remove(&observer));
    assert_int_equal(events, 2);
}

TEST(a_name_is_copied_replaced_and_removed)
{
    char text[SYNC_NAME_SIZE + 1] = "first";

    assert_true(sync_name_set(&lock, text));
    memset(text, 'x', SYNC_NAME_SIZE);
    assert_false(sync_name_set(&lock, text));
    assert_true(sync_name_set(&lock + 1, text + 1));
    assert_true(sync_name_get(&lock, text));
    assert_string_equal(text, "first");
    assert_true(sync_name_set(&lock, "second") && sync_name_get(&lock, text));
    assert_string_equal(text, "second");
    assert_true(sync_name_set(&lock, NULL) && sync_name_set(&lock + 1, NULL));
    assert_false(sync_name_get(&lock, text));
    assert_string_equal(text, "");
}

TEST(a_full_table_refuses_names_and_loses_none)
{
    static uint8_t objects[10000];
    size_t named = 0;

    for (size_t i = 0; i < COUNT_OF(objects); i++) {
        char text[SYNC_NAME_SIZE];

        (void)snprintf(text, sizeof text, "%zu", i);
        named += objects[i] = sync_name_set(&objects[i], text);
    }
    assert_in_range(named, 8000, 8192);
    for (size_t i = 0; i < COUNT_OF(objects); i++) {
        char text[SYNC_NAME_SIZE], expected[SYNC_NAME_SIZE];

        (void)snprintf(expected, sizeof expected, "%zu", i);
        assert_int_equal(sync_name_get(&objects[i], text), objects[i]);
        assert_string_equal(text, objects[i] ? expected : "");
        assert_true(sync_name_set(&objects[i], NULL));
    }
}

static void park_on_kind_0(struct task *task)
{
    task->result =
        sync_parkinglot_park(sync_park_key(task->object, 0), NULL, sync_deadline_never(), NULL);
}

static bool is_armed(void *address)
{
    return sync_slot_shows_armed(sync_slot_read(sync_slot_of(address)), address);
}

/* A notify that comes during `validate` is lost unless the slot is armed by then. */
TEST(a_disarmed_record_does_not_keep_a_requeue_from_arming_its_target)
{
    static uint32_t word;
    const sync_requeue_options_t options = {.validate = is_armed, .context = &word, .requeue = 1};
    struct task waiter = {park_on_kind_0, .object = &word};
    struct log log;

    subscribe(&log);
    log.has_enough = true;
    start_asleep(&waiter);

    const sync_unpark_result_t result = sync_parkinglot_requeue(
        sync_park_key(&word, 0), sync_park_key(&word, SYNC_PARK_KIND_ATOMIC), &options);
    assert_int_equal(result.requeued + result.unparked, 1);
    sync_atomic_notify_one(&word);
    assert_int_equal(finish(&waiter), SYNC_PARK_UNPARKED);
    (void)unsubscribe(&log);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(uncontended_calls_report_nothing_and_stay_inline),
        CASE(each_observer_sees_a_wait_once_with_its_name),
        CASE(a_holder_is_reported_though_its_waiter_has_not_queued),
        CASE(releases_go_unreported_once_every_observer_has_enough),
        CASE(a_disarmed_record_does_not_keep_a_requeue_from_arming_its_target),
        CASE(a_wait_has_no_name_only_if_the_last_was_enough),
        CASE(a_timeout_is_reported_with_its_deadline),
        CASE(every_primitive_is_reported_by_kind),
        CASE(a_new_observer_at_the_same_address_sees_no_end_without_a_beginning),
        CASE(removal_waits_for_a_call_that_is_under_way_but_not_in_a_child),
        CASE(an_observers_own_waits_are_not_reported),
        CASE(a_name_is_copied_replaced_and_removed),
        CASE(a_full_table_refuses_names_and_loses_none),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
