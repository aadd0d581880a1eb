#include "tests/runtime/mutator.h"

static sync_frames_t frames;
static sync_frames_entry_t entries[8];

static sync_frames_result_t push(sync_frames_t *stack, uintptr_t address)
{
    return sync_frames_push(stack, &(sync_frame_t){address, "f", "file", (uint32_t)address});
}

/* The addresses, which are below 10, as the digits of a number. The top frame's comes first. */
static uint64_t listing(const sync_frames_t *stack)
{
    uint64_t digits = 0;

    for (sync_frame_t frame = {0}; sync_frames_walk(stack, &frame);)
        digits = 10 * digits + frame.address;
    return digits;
}

TEST(zero_is_an_empty_stack_with_no_room)
{
    sync_frames_t none = {0};
    sync_microlock_t lock = {0};

    assert_int_equal(push(&none, 1), SYNC_FRAMES_FULL);
    assert_int_equal(sync_frames_lock(&none, &lock), SYNC_FRAMES_NO_FRAME);
    assert_false(sync_microlock_is_locked(&lock) || sync_frames_unlock(&none, &lock));
    for (uintptr_t address = 0; address < 2; address++) {
        sync_frames_pop(&none, address);
        sync_frames_set_line(&none, address, 1);
    }
    assert_int_equal(listing(&none) + listing(NULL), 0);
}

TEST(a_push_must_be_deeper_and_must_fit)
{
    sync_microlock_t lock = {0};

    sync_frames_init(&frames, entries, 3, SYNC_FRAMES_GROW_DOWN);
    assert_int_equal(push(&frames, 0), SYNC_FRAMES_BAD_ADDRESS);
    assert_int_equal(push(&frames, UINTPTR_MAX), SYNC_FRAMES_BAD_ADDRESS);
    assert_ok(push(&frames, 7));
    assert_int_equal(push(&frames, 7), SYNC_FRAMES_BAD_ADDRESS);
    assert_int_equal(push(&frames, 8), SYNC_FRAMES_BAD_ADDRESS);
    assert_ok(push(&frames, 5));
    assert_ok(push(&frames, 4));
    assert_int_equal(push(&frames, 3), SYNC_FRAMES_FULL);
    assert_int_equal(sync_frames_lock(&frames, &lock), SYNC_FRAMES_FULL);
    assert_false(sync_microlock_is_locked(&lock));
    assert_int_equal(listing(&frames), 457);
    sync_frames_unwind(&frames, UINTPTR_MAX);
    assert_int_equal(listing(&frames), 0);
}

TEST(a_thread_switches_stacks)
{
    sync_frames_t coroutine = {0};
    sync_safepoint_thread_t me = {0};

    sync_frames_init(&frames, entries, COUNT_OF(entries), SYNC_FRAMES_GROW_UP);
    assert_null(sync_frames_switch(&frames));
    assert_null(sync_frames_of(&me));
    assert_true(sync_safepoint_attach(&group, &me));
    assert_ptr_equal(sync_frames_of(&me), &frames);
    assert_ok(sync_frames_insert(&frames, &(sync_frame_t){.address = 2}));
    assert_ptr_equal(sync_frames_switch(&coroutine), &frames);
    assert_ptr_equal(sync_frames_of(&me), &coroutine);
    assert_int_equal(listing(&frames), 2);
    assert_ptr_equal(sync_frames_switch(NULL), &coroutine);
    sync_safepoint_detach(&me);
}

/* `argument` is how many frames it sees before it pauses. */
static void walk_with_pause(struct task *task)
{
    struct mutator *own = mutator_of(task);
    uint64_t seen = 0;

    for (uintptr_t address = 2; address <= 8; address += 2)
        CHECK(push(&own->frames, address) == SYNC_FRAMES_OK);
    for (sync_frame_t frame = {0}; sync_frames_walk(&own->frames, &frame);) {
        if (frame.function)
            task->result = 10 * task->result + frame.line;
        if (++seen == task->argument) {
            sync_safepoint_enter_blocking(&own->self);
            stop_here();
            sync_safepoint_leave_blocking(&own->self);
        }
    }
    CHECK(listing(&own->frames) == 987654321);
}

TEST(a_paused_walk_sees_each_original_frame_once)
{
    for (uint64_t pause = 1; pause <= 4; pause++) {
        struct mutator walker = MUTATOR(walk_with_pause, NULL, pause);

        launch(&walker);
        await_stopped(&walker.task);
        assert_ok(sync_safepoint_stop_all(&group, NULL, NULL, NEVER));
        for (uintptr_t address = 1; address <= 9; address++)
            assert_int_equal(sync_frames_insert(sync_frames_of(&walker.self),
                                                &(sync_frame_t){.address = address}),
                             address % 2 ? SYNC_FRAMES_OK : SYNC_FRAMES_BAD_ADDRESS);
        assert_ok(sync_safepoint_restart_all(&group));
        resume(&walker.task);
        assert_int_equal(dismiss(&walker), 8642);
    }
}

/* The model: for each depth, its frame's line or 0; and the locks in the order of taking. */
enum {
    DEPTHS = 12
};

static struct model {
    uint32_t lines[DEPTHS + 1];
    struct {
        uintptr_t depth, lock;
    } holds[COUNT_OF(entries)];
    size_t frame_count, hold_count;
    uintptr_t released;
    bool grows_down;
} model;

static uintptr_t address_at(uintptr_t depth)
{
    return model.grows_down ? 1000 - 8 * depth : 1000 + 8 * depth;
}

static uintptr_t top_depth(void)
{
    uintptr_t depth = DEPTHS;

    while (depth && !model.lines[depth])
        depth--;
    return depth;
}

/* Unless the test has asked for one, it must be the newest. */
static void release_in_model(void *lock)
{
    size_t at = model.hold_count - 1;

    while (model.released && model.holds[at].lock != model.released)
        at--;
    assert_int_equal(model.holds[at].lock, lock);
    for (model.hold_count--; at < model.hold_count; at++)
        model.holds[at] = model.holds[at + 1];
}

static void add_frame(uintptr_t depth, uint32_t line, bool pushes)
{
    const sync_frame_t frame = {.address = address_at(depth), .line = line};
    const sync_frames_result_t expected =
        model.frame_count + model.hold_count == COUNT_OF(entries) ? SYNC_FRAMES_FULL
        : model.lines[depth] || (pushes && depth < top_depth())   ? SYNC_FRAMES_BAD_ADDRESS
                                                                  : SYNC_FRAMES_OK;

    assert_int_equal((pushes ? sync_frames_push : sync_frames_insert)(&frames, &frame), expected);
    if (expected == SYNC_FRAMES_OK) {
        model.lines[depth] = line;
        model.frame_count++;
    }
}

static void drop_frames(uintptr_t depth, bool pops)
{
    size_t kept = 0;

    for (uintptr_t gone = depth + !pops; gone <= DEPTHS; gone++) {
        model.frame_count -= model.lines[gone] != 0;
        model.lines[gone] = 0;
    }
    for (size_t at = 0; at < model.hold_count; at++)
        kept += model.lines[model.holds[at].depth] != 0;
    (pops ? sync_frames_pop : sync_frames_unwind)(&frames, address_at(depth));
    assert_int_equal(model.hold_count, kept);
}

static void take_step(uint64_t luck, uint32_t step)
{
    const uintptr_t depth = 1 + luck / 16 % DEPTHS;
    const uint64_t kind = luck % 16;

    if (kind < 6) {
        add_frame(depth, step, kind < 3);
    } else if (kind < 9) {
        drop_frames(depth, kind < 8);
    } else if (kind < 11) {
        sync_frames_set_line(&frames, address_at(depth), step);
        model.lines[depth] = model.lines[depth] ? step : 0;
    } else if (kind == 11 && model.hold_count) {
        model.released = model.holds[depth % model.hold_count].lock;
        assert_true(sync_frames_unlock(&frames, (void *)model.released));
        assert_false(sync_frames_unlock(&frames, (void *)model.released));
        model.released = 0;
    } else if (sync_frames_adopt(&frames, (void *)(uintptr_t)step, release_in_model) ==
               SYNC_FRAMES_OK) {
        model.holds[model.hold_count].depth = top_depth();
        model.holds[model.hold_count++].lock = step;
    } else {
        assert_true(!model.frame_count ||
                    model.frame_count + model.hold_count == COUNT_OF(entries));
    }
}

TEST(random_calls_agree_with_a_model)
{
    for (uint64_t seed = 0; seed < 200; seed++) {
        uint64_t random = seed;

        model = (struct model){.grows_down = seed % 2};
        sync_frames_init(&frames, entries, COUNT_OF(entries),
                         model.grows_down ? SYNC_FRAMES_GROW_DOWN : SYNC_FRAMES_GROW_UP);
        (void)sync_frames_switch(&frames);
        for (uint32_t step = 1; step < 300; step++) {
            sync_frame_t frame = {0};

            take_step(next_random(&random), step);
            for (uintptr_t depth = DEPTHS; depth; depth--)
                assert_true(!model.lines[depth] || (sync_frames_walk(&frames, &frame) &&
                                                    frame.address == address_at(depth) &&
                                                    frame.line == model.lines[depth]));
            assert_false(sync_frames_walk(&frames, &frame));
        }
    }
    (void)sync_frames_switch(NULL);
}
int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(zero_is_an_empty_stack_with_no_room),
        CASE(a_push_must_be_deeper_and_must_fit),
        CASE(a_thread_switches_stacks),
        CASE(a_paused_walk_sees_each_original_frame_once),
        CASE(random_calls_agree_with_a_model),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
