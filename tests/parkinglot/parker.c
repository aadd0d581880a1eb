/*
 * The primitives on a parker that has no futex: fibers that take turns on one thread. A fiber that
 * blocked its thread would stop them all, and the futex call itself kills the process.
 */
#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "microlock/tuning.h"
#include "platform/platform.h"
#include "primitives/rwword.h"
#include "support/sandbox.h"
#include "tests/harness/harness.h"

enum {
    FIBERS = 6,
    ROUNDS = 200,
    STACK_SIZE = 256 << 10,
};

static struct fiber {
    ucontext_t context;
    sync_parking_t *parked_on; /* NULL if it is runnable */
    int64_t deadline;
    bool has_ended;
    char stack[STACK_SIZE];
} fibers[FIBERS], *running;

static ucontext_t scheduler;
static void (*fiber_body)(size_t index);
static unsigned unparks;

static void yield_fiber(void)
{
    CHECK(swapcontext(&running->context, &scheduler) == 0);
}

static bool park_fiber(sync_parking_t *parking, sync_deadline_t deadline)
{
    CHECK(parking->task == running);
    running->parked_on = parking->state ? NULL : parking;
    running->deadline = deadline.nanoseconds;
    errno = EDOM;
    yield_fiber();
    return parking->state != 0;
}

static void unpark_fiber(sync_parking_t *parking)
{
    CHECK(parking->state++ == 0);
    ((struct fiber *)parking->task)->parked_on = NULL;
    unparks++;
    errno = EDOM;
}

static void *running_fiber(void *unused)
{
    (void)unused;
    return running;
}

static const sync_parker_t parker = {running_fiber, park_fiber, unpark_fiber, NULL};

static void start_fiber(void)
{
    fiber_body((size_t)(running - fibers));
    running->has_ended = true;
}

static void create_fiber(struct fiber *fiber)
{
    CHECK(getcontext(&fiber->context) == 0);
    fiber->context.uc_stack = (stack_t){.ss_sp = fiber->stack, .ss_size = STACK_SIZE};
    fiber->context.uc_link = &scheduler;
    makecontext(&fiber->context, start_fiber, 0);
}

/* Returns whether any fiber ran. */
static bool run_each_runnable_fiber(void)
{
    bool any_ran = false;

    for (running = fibers; running < fibers + FIBERS; running++) {
        if (!running->has_ended && !running->parked_on) {
            CHECK(swapcontext(&scheduler, &running->context) == 0);
            any_ran = true;
        }
    }
    running = NULL;
    return any_ran;
}

/* With every fiber parked, time jumps to the first deadline. Returns false if all have ended. */
static bool time_out_first_fiber(void)
{
    struct fiber *first = NULL;

    for (struct fiber *fiber = fibers; fiber < fibers + FIBERS; fiber++) {
        if (fiber->parked_on && (!first || fiber->deadline < first->deadline))
            first = fiber;
    }
    if (!first)
        return false;
    CHECK(first->deadline != SYNC_NEVER);
    advance_clock(sync_time_left(first->deadline, SYNC_NEVER));
    first->parked_on = NULL;
    return true;
}

static void run_fibers(void (*body)(size_t index))
{
    fiber_body = body;
    for (size_t i = 0; i < FIBERS; i++)
        create_fiber(&fibers[i]);
    use_fake_clock();
    CHECK(sync_parker_add(&parker));
    sandbox_forbid(SYS_futex);
    while (run_each_runnable_fiber() || time_out_first_fiber()) {
    }
    CHECK(unparks > 0 && wake_count() == 0 && parked_count() == 0);
}

/* Only the status counts, because ASan prints a notice whenever a program uses swapcontext(). */
static void assert_succeeds(void (*body)(void))
{
    const struct outcome outcome = run_in_child(body);

    if (outcome.status != 0)
        fail_msg("the child ended with status %#x: %s", outcome.status, outcome.errors);
}

static sync_microlock_t lock;
static sync_mutex_t mutex;
static sync_condvar_t condvar;
static sync_semaphore_t semaphore;
static sync_rwlock_t rwlock;
static unsigned counter;

/* Every other fiber runs between the read and the write. */
static void increment_slowly(void)
{
    const unsigned before = counter;

    yield_fiber();
    counter = before + 1;
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void count_under_lock(size_t index)
{
    for (unsigned round = 0; round < ROUNDS; round++) {
        errno = ERANGE;
        sync_microlock_lock(&lock);
        CHECK(errno == ERANGE);
        increment_slowly();
        if (index % 2)
            sync_microlock_unlock_fair(&lock);
        else
            sync_microlock_unlock(&lock);
    }
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void count_in_turn(size_t index)
{
    for (unsigned round = 0; round < ROUNDS; round++) {
        sync_microlock_lock(&lock);
        while (counter % FIBERS != FIBERS - 1 - index)
            sync_condvar_wait(&condvar, &lock);
        increment_slowly();
        sync_condvar_broadcast(&condvar);
        sync_microlock_unlock(&lock);
    }
}

static void count_with_permit(size_t index)
{
    if (index == FIBERS - 1)
        CHECK(sync_semaphore_release(&semaphore, 1));
    for (unsigned round = 0; round < ROUNDS; round++) {
        sync_semaphore_acquire(&semaphore);
        increment_slowly();
        CHECK(sync_semaphore_release(&semaphore, 1));
    }
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void count_as_writer(size_t index)
{
    (void)index;
    for (unsigned round = 0; round < ROUNDS; round++) {
        sync_rwlock_write_lock(&rwlock);
        increment_slowly();
        sync_rwlock_write_unlock(&rwlock);
    }
}

/* Two fibers on one thread must not be taken for one holder. */
static SYNC_NO_THREAD_SAFETY_ANALYSIS void count_recursively(size_t index)
{
    (void)index;
    for (unsigned round = 0; round < ROUNDS; round++) {
        CHECK(!sync_mutex_is_held_by_caller(&mutex));
        sync_mutex_lock_recursive(&mutex);
        sync_mutex_lock_recursive(&mutex);
        increment_slowly();
        sync_mutex_unlock(&mutex);
        sync_mutex_unlock(&mutex);
    }
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void count_beside_readers(size_t index)
{
    for (unsigned round = 0; round < ROUNDS; round++) {
        sync_rwlock_read_lock(&rwlock);

        const unsigned before = counter;
        yield_fiber();
        CHECK(counter == before);
        sync_rwlock_read_unlock(&rwlock);
    }
    count_as_writer(index);
}

static void *fail_in_hook(void *unused, sync_park_key_t key)
{
    (void)key;
    CHECK(false);
    return unused;
}

static void count_with_hooks(size_t index)
{
    static const sync_park_hooks_t hooks = {.before_sleep = fail_in_hook};

    CHECK(sync_park_hooks_add(&hooks) == (index == 0));
    count_in_turn(index);
}

static void (*counting_body)(size_t index);

static void count_on_fibers(void)
{
    run_fibers(counting_body);
    CHECK(counter == FIBERS * ROUNDS);
}

static void assert_counts(void (*body)(size_t index))
{
    counting_body = body;
    assert_succeeds(count_on_fibers);
}

TEST(a_lock_excludes_fibers)
{
    assert_counts(count_under_lock);
}

TEST(a_condvar_passes_the_turn_between_fibers)
{
    assert_counts(count_in_turn);
}

TEST(a_semaphore_excludes_fibers)
{
    assert_counts(count_with_permit);
}

TEST(an_rwlock_excludes_fibers_that_write)
{
    assert_counts(count_as_writer);
}

TEST(an_rwlock_knows_fibers_that_read)
{
    assert_counts(count_beside_readers);
}

TEST(a_mutex_goes_by_the_fiber)
{
    assert_counts(count_recursively);
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void bias_and_count(void)
{
    biases_are_free = true;
    while (!(mutex.impl_state & SYNC_IMPL_MUTEX_BIASED)) {
        sync_mutex_lock(&mutex);
        sync_mutex_unlock(&mutex);
    }
    counting_body = count_recursively;
    count_on_fibers();
}

TEST(fibers_do_not_share_their_threads_bias)
{
    if (!sync_membarrier_is_enabled())
        skip();
    assert_succeeds(bias_and_count);
}

TEST(a_fiber_runs_no_hooks)
{
    assert_counts(count_with_hooks);
}

static void add_and_remove(void)
{
    sync_parker_t parkers[9];

    for (size_t i = 0; i < COUNT_OF(parkers); i++) {
        parkers[i] = parker;
        CHECK(sync_parker_add(&parkers[i]) == (i < 8));
    }
    CHECK(sync_parker_remove(&parkers[0]) && !sync_parker_remove(&parkers[0]));
    CHECK(!sync_parker_add(&parkers[1]) && sync_parker_add(&parkers[8]));
}

TEST(eight_parkers_fit)
{
    assert_succeeds(add_and_remove);
}

/* The first fiber's deadline passes. It then signals the second, and each passes the signal on. */
static SYNC_NO_THREAD_SAFETY_ANALYSIS void time_out_then_signal(size_t index)
{
    const sync_deadline_t deadline = sync_deadline_after(index == 0 ? SECOND : 1000 * SECOND);

    sync_microlock_lock(&lock);
    CHECK(sync_condvar_wait_until(&condvar, &lock, deadline) == (index != 0));
    CHECK(sync_has_passed(deadline.nanoseconds) == (index == 0));
    CHECK(counter++ == index);
    sync_microlock_unlock(&lock);
    sync_condvar_signal(&condvar);
}

static void time_out_on_fibers(void)
{
    run_fibers(time_out_then_signal);
    CHECK(counter == FIBERS);
}

TEST(a_deadline_reaches_the_parker_and_signals_go_in_order)
{
    assert_succeeds(time_out_on_fibers);
}

/* In the tests of polling, the first fiber owns the lock and the second waits for it. */
static struct fiber *const poller = &fibers[1];
static void (*polled_owner)(void);
static bool poller_got_lock;

static bool is_polling(void)
{
    return poller->parked_on && poller->deadline <= sync_platform_now() + SYNC_LOCK_SPIN_TIME;
}

/* Lets the poller run until it parks again, or ends. */
static void end_pause(void)
{
    if (is_polling()) {
        advance_clock(sync_time_left(poller->deadline, SYNC_NEVER));
        poller->parked_on = NULL;
    }
    yield_fiber();
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void retake(void)
{
    sync_microlock_unlock(&lock);
    sync_microlock_lock(&lock);
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void own_or_poll(size_t index)
{
    if (index == 0) {
        sync_microlock_lock(&lock);
        yield_fiber();
        advance_clock(SYNC_LOCK_TASK_POLL_AFTER);
        retake();
        yield_fiber();
        CHECK(is_polling() && unparks == 1);
        polled_owner();
    } else if (index == 1) {
        poller_got_lock = sync_microlock_lock_until(&lock, sync_deadline_after(SECOND));
        if (poller_got_lock)
            sync_microlock_unlock(&lock);
    }
}

static void poll_on_fibers(void)
{
    run_fibers(own_or_poll);
    CHECK(lock.impl_state == 0);
}

static void assert_polls(void (*owner)(void))
{
    polled_owner = owner;
    assert_succeeds(poll_on_fibers);
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void retake_for_a_turn(void)
{
    unsigned holds = 0;

    for (; is_polling(); holds++) {
        CHECK(holds <= 2 * SYNC_LOCK_TURN_TIME / SYNC_LOCK_SPIN_TIME);
        retake();
        end_pause();
    }
    CHECK(holds >= 5 && unparks == 1);
    retake();
    CHECK(poller_got_lock);
    sync_microlock_unlock(&lock);
}

TEST(a_fiber_polls_unwoken_and_is_then_offered_the_lock)
{
    assert_polls(retake_for_a_turn);
}

/* The poller joins the queue after its first pause, and can then be offered the lock. */
static void let_poller_queue(void)
{
    retake();
    end_pause();
    CHECK(is_polling() && parked_count() == 1);
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void unlock_in_pause(void)
{
    let_poller_queue();
    sync_microlock_unlock(&lock);
    end_pause();
    CHECK(poller_got_lock && unparks == 1);
}

TEST(a_polling_fiber_finds_the_lock_free)
{
    assert_polls(unlock_in_pause);
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void hold_through_pause(void)
{
    let_poller_queue();
    retake();
    end_pause();
    CHECK(is_polling());
    end_pause();
    CHECK(poller->parked_on && !is_polling());
    sync_microlock_unlock(&lock);
    yield_fiber();
    CHECK(poller_got_lock);
}

TEST(a_fiber_stops_polling_behind_a_long_hold)
{
    assert_polls(hold_through_pause);
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void offer_in_pause(void)
{
    let_poller_queue();
    sync_microlock_unlock_fair(&lock);
    CHECK(sync_microlock_is_locked(&lock));
    end_pause();
    CHECK(poller_got_lock);
}

TEST(a_polling_fiber_takes_an_offer)
{
    assert_polls(offer_in_pause);
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void retake_past_deadline(void)
{
    let_poller_queue();
    retake();
    advance_clock(SECOND);
    end_pause();
    CHECK(poller->has_ended && !poller_got_lock);
    sync_microlock_unlock(&lock);
}

TEST(a_polling_fiber_times_out)
{
    assert_polls(retake_past_deadline);
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void fork_in_pause(void)
{
    int status;

    let_poller_queue();

    const pid_t child = fork();
    if (child == 0) {
        end_pause();
        _exit(0);
    }
    CHECK(waitpid(child, &status, 0) == child);
    CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
    sync_microlock_unlock(&lock);
}

static void *do_nothing(void *unused)
{
    return unused;
}

/* The child of a process that has never had a second thread keeps its queues. */
static void poll_after_a_thread(void)
{
    join_thread(start_thread(do_nothing, NULL));
    poll_on_fibers();
}

TEST(a_fiber_that_polled_at_a_fork_aborts_in_the_child)
{
    polled_owner = fork_in_pause;
    assert_succeeds(poll_after_a_thread);
}

static void meet_other_fibers(void)
{
    static sync_latch_t missing = SYNC_LATCH_INIT(FIBERS);

    sync_latch_count_down(&missing, 1);
    sync_latch_wait(&missing);
}

/* The first fiber fills the count by hand, since TSan allows a thread only 64 holds. */
static SYNC_NO_THREAD_SAFETY_ANALYSIS void read_past_the_limit(size_t index)
{
    const unsigned holds = 10; /* more than fit in a shard */

    if (index == 0) {
        __atomic_fetch_add(&rwlock.impl_state, SYNC_RW_READERS, __ATOMIC_RELAXED);
        yield_fiber();
        CHECK(counter == 0);
        __atomic_fetch_sub(&rwlock.impl_state, SYNC_RW_READERS, __ATOMIC_RELAXED);
    } else {
        for (unsigned i = 0; i < holds; i++)
            sync_rwlock_read_lock(&rwlock);
        counter++;
        for (unsigned i = 0; i < holds; i++)
            sync_rwlock_read_unlock(&rwlock);
    }
    meet_other_fibers();
}

static void read_on_fibers(void)
{
    run_fibers(read_past_the_limit);
    CHECK(counter == FIBERS - 1);
}

TEST(a_fiber_waits_for_room_among_the_readers)
{
    assert_succeeds(read_on_fibers);
}

static void park_in_observer(void *unused, const sync_observer_event_t *event)
{
    (void)unused;
    if (event->type == SYNC_OBSERVED_WAIT_BEGAN)
        yield_fiber();
}

static void remove_busy_observer(size_t index)
{
    static const sync_observer_t observer = {park_in_observer, NULL};

    CHECK(index != 0 || sync_observer_add(&observer));
    CHECK(index != 1 || sync_observer_remove(&observer));
    meet_other_fibers();
}

static void remove_on_fibers(void)
{
    run_fibers(remove_busy_observer);
}

TEST(a_fiber_removes_an_observer_that_another_is_in)
{
    assert_succeeds(remove_on_fibers);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_lock_excludes_fibers),
        CASE(a_condvar_passes_the_turn_between_fibers),
        CASE(a_semaphore_excludes_fibers),
        CASE(an_rwlock_excludes_fibers_that_write),
        CASE(an_rwlock_knows_fibers_that_read),
        CASE(a_mutex_goes_by_the_fiber),
        CASE(fibers_do_not_share_their_threads_bias),
        CASE(a_fiber_runs_no_hooks),
        CASE(eight_parkers_fit),
        CASE(a_deadline_reaches_the_parker_and_signals_go_in_order),
        CASE(a_fiber_polls_unwoken_and_is_then_offered_the_lock),
        CASE(a_polling_fiber_finds_the_lock_free),
        CASE(a_fiber_stops_polling_behind_a_long_hold),
        CASE(a_polling_fiber_takes_an_offer),
        CASE(a_polling_fiber_times_out),
        CASE(a_fiber_that_polled_at_a_fork_aborts_in_the_child),
        CASE(a_fiber_waits_for_room_among_the_readers),
        CASE(a_fiber_removes_an_observer_that_another_is_in),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
