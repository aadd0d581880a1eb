/*
 * The primitives on a parker that has no futex: fibers that take turns on one thread. A fiber that
 * blocked its thread would stop them all, and the futex call itself kills the process.
 */
#include <sys/syscall.h>
#include <ucontext.h>

#include "parkinglot/parker.h"
#include "platform/platform.h"
#include "support/sandbox.h"
#include "tests/harness/harness.h"

enum {
    FIBERS = 6,
    ROUNDS = 200,
    STACK_SIZE = 256 << 10,
};

static struct fiber {
    ucontext_t context;
    const uint32_t *parked_on; /* NULL if it is runnable */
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

static void park_fiber(const uint32_t *word, uint32_t expected, int64_t deadline)
{
    if (*word != expected)
        return;
    running->parked_on = word;
    running->deadline = deadline;
    yield_fiber();
}

static bool unpark_fiber(const uint32_t *word)
{
    for (struct fiber *fiber = fibers; fiber < fibers + FIBERS; fiber++) {
        if (fiber->parked_on == word) {
            fiber->parked_on = NULL;
            unparks++;
            return true;
        }
    }
    return false;
}

static const struct sync_parker *select_parker(void)
{
    static const struct sync_parker fiber_parker = {park_fiber, unpark_fiber};

    return running ? &fiber_parker : &sync_thread_parker;
}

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
    sync_parker_set_selector(select_parker);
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
        sync_microlock_lock(&lock);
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_lock_excludes_fibers),
        CASE(a_condvar_passes_the_turn_between_fibers),
        CASE(a_semaphore_excludes_fibers),
        CASE(an_rwlock_excludes_fibers_that_write),
        CASE(a_deadline_reaches_the_parker_and_signals_go_in_order),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
