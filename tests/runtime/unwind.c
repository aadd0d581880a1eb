#include "tests/runtime/mutator.h"

static sync_frames_t frames;
static sync_microlock_t locks[3];
static jmp_buf landing;

static __attribute__((noinline)) void descend(size_t depth) /* NOLINT(misc-no-recursion) */
{
    const sync_frame_t frame = {.address = (uintptr_t)__builtin_frame_address(0)};

    if (depth == COUNT_OF(locks))
        longjmp(landing, 1);
    assert_ok(sync_frames_push(&frames, &frame));
    assert_ok(sync_frames_lock(&frames, &locks[depth]));
    if (depth > 0 || !setjmp(landing)) {
        descend(depth + 1);
        fail();
    }
    sync_frames_unwind(&frames, frame.address);
    assert_true(sync_microlock_is_locked(&locks[0]));
    assert_false(sync_microlock_is_locked(&locks[1]) || sync_microlock_is_locked(&locks[2]));
    sync_frames_pop(&frames, frame.address);
}

TEST(a_longjmp_on_the_c_stack_leaves_no_lock_held)
{
    sync_frames_entry_t entries[2 * COUNT_OF(locks)];

    sync_frames_init(&frames, entries, COUNT_OF(entries), SYNC_FRAMES_GROW_DOWN);
    descend(0);
    assert_false(sync_microlock_is_locked(&locks[0]));
    assert_false(sync_frames_walk(&frames, &(sync_frame_t){0}));
}

static uintptr_t released;

static void note_and_throw(void *digit)
{
    released = 10 * released + (uintptr_t)digit;
    longjmp(landing, 1);
}

TEST(an_unlock_that_throws_still_runs_once)
{
    sync_frames_entry_t entries[5];

    sync_frames_init(&frames, entries, COUNT_OF(entries), SYNC_FRAMES_GROW_UP);
    assert_ok(sync_frames_push(&frames, &(sync_frame_t){.address = 1}));
    assert_ok(sync_frames_adopt(&frames, (void *)1, note_and_throw));
    assert_ok(sync_frames_push(&frames, &(sync_frame_t){.address = 2}));
    assert_ok(sync_frames_adopt(&frames, (void *)2, note_and_throw));
    assert_ok(sync_frames_adopt(&frames, (void *)3, note_and_throw));
    (void)setjmp(landing);
    sync_frames_unwind(&frames, 0);
    assert_int_equal(released, 321);
}

static bool is_even(void *context, const sync_frame_t *frame, uint64_t value)
{
    return value % 2 == 0 && frame->data == context;
}

static void enter(struct mutator *own, uintptr_t address, uint32_t flags)
{
    CHECK(sync_frames_push(&own->frames, &(sync_frame_t){address, .flags = flags, .data = own}) ==
          SYNC_FRAMES_OK);
}

static void pause_in_region(struct mutator *own)
{
    sync_safepoint_enter_blocking(&own->self);
    stop_here();
    sync_safepoint_leave_blocking(&own->self);
}

static sync_frames_result_t ask(struct mutator *thread, uint64_t value)
{
    assert_ok(sync_safepoint_suspend(&thread->self, NEVER));

    const sync_frames_result_t result =
        sync_frames_request_return(&thread->self, value, is_even, thread);
    assert_ok(sync_safepoint_resume(&thread->self));
    return result;
}

static void pause_in_each_frame(struct task *task)
{
    struct mutator *own = mutator_of(task);

    pause_in_region(own);
    enter(own, 1, SYNC_FRAME_IS_NATIVE);
    CHECK(sync_frames_lock(&own->frames, &locks[0]) == SYNC_FRAMES_OK);
    pause_in_region(own);
    enter(own, 2, 0);
    CHECK(sync_frames_lock(&own->frames, &locks[1]) == SYNC_FRAMES_OK);
    pause_in_region(own);

    enter(own, 3, 0);
    CHECK(!sync_safepoint_poll(&own->self));
    sync_frames_pop(&own->frames, 3);
    CHECK(sync_safepoint_poll(&own->self) && !sync_safepoint_poll(&own->self));
    task->result = sync_frames_return_value(&own->frames);
    sync_frames_pop(&own->frames, 2);
    CHECK(sync_microlock_is_locked(&locks[0]) && !sync_microlock_is_locked(&locks[1]));
    sync_frames_pop(&own->frames, 1);
}

TEST(each_refusal_has_its_own_error_and_a_poll_meets_the_request)
{
    struct mutator worker = MUTATOR(pause_in_each_frame);

    assert_int_equal(sync_frames_request_return(&worker.self, 0, NULL, NULL),
                     SYNC_FRAMES_NOT_SUSPENDED);
    launch(&worker);
    await_stopped(&worker.task);
    assert_int_equal(ask(&worker, 2), SYNC_FRAMES_NO_FRAME);
    resume(&worker.task);
    await_stopped(&worker.task);
    assert_int_equal(ask(&worker, 2), SYNC_FRAMES_OPAQUE);
    resume(&worker.task);
    await_stopped(&worker.task);
    assert_int_equal(sync_frames_request_return(&worker.self, 2, NULL, NULL),
                     SYNC_FRAMES_NOT_SUSPENDED);
    assert_int_equal(ask(&worker, 3), SYNC_FRAMES_REFUSED);
    assert_ok(ask(&worker, 42));
    assert_int_equal(ask(&worker, 44), SYNC_FRAMES_PENDING);
    resume(&worker.task);
    assert_int_equal(dismiss(&worker), 42);
}

static void ask_in_function(void *result, sync_safepoint_thread_t *thread)
{
    *(sync_frames_result_t *)result = sync_frames_request_return(thread, 2, NULL, NULL);
}

TEST(a_function_can_ask_only_if_its_thread_is_suspended)
{
    struct mutator worker = MUTATOR(keep_polling);
    sync_frames_result_t result;

    launch(&worker);
    assert_ok(sync_safepoint_run(&worker.self, ask_in_function, &result, NEVER));
    assert_int_equal(result, SYNC_FRAMES_NOT_SUSPENDED);
    assert_ok(sync_safepoint_suspend(&worker.self, NEVER));
    assert_ok(sync_safepoint_run(&worker.self, ask_in_function, &result, NEVER));
    assert_int_equal(result, SYNC_FRAMES_NO_FRAME);
    assert_ok(sync_safepoint_resume(&worker.self));
    (void)dismiss(&worker);
}

static void return_and_call_again(struct task *task)
{
    struct mutator *own = mutator_of(task);

    enter(own, 1, 0);
    pause_in_region(own);
    sync_frames_pop(&own->frames, 1);
    enter(own, 1, 0);
    task->result = !sync_safepoint_poll(&own->self) && own->self.impl_state == 0;
}

TEST(a_request_lapses_with_its_frame)
{
    struct mutator worker = MUTATOR(return_and_call_again);

    launch(&worker);
    await_stopped(&worker.task);
    assert_ok(ask(&worker, 2));
    resume(&worker.task);
    assert_true(dismiss(&worker));
}

static void switch_away(struct task *task)
{
    struct mutator *own = mutator_of(task);

    enter(own, 1, 0);
    pause_in_region(own);
    (void)sync_frames_switch(NULL);
    task->result = !sync_safepoint_poll(&own->self);
}

TEST(a_request_follows_its_coroutine_to_another_thread)
{
    struct mutator worker = MUTATOR(switch_away);
    sync_safepoint_thread_t me = {0};

    launch(&worker);
    await_stopped(&worker.task);
    assert_ok(ask(&worker, 6));
    resume(&worker.task);
    assert_true(dismiss(&worker));
    (void)sync_frames_switch(&worker.frames);
    assert_true(sync_safepoint_attach(&group, &me));
    assert_true(sync_safepoint_poll(&me));
    assert_int_equal(sync_frames_return_value(sync_frames_switch(NULL)), 6);
    sync_safepoint_detach(&me);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_longjmp_on_the_c_stack_leaves_no_lock_held),
        CASE(an_unlock_that_throws_still_runs_once),
        CASE(each_refusal_has_its_own_error_and_a_poll_meets_the_request),
        CASE(a_function_can_ask_only_if_its_thread_is_suspended),
        CASE(a_request_lapses_with_its_frame),
        CASE(a_request_follows_its_coroutine_to_another_thread),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
