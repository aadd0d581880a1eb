/*
 * Workers are the threads of a runtime. Each also inspects the others, whose data is not atomic: a
 * thread that runs while it is held fails a check, and TSan sees a race.
 */
#include <setjmp.h>

#include "stress/runner.h"

enum {
    DEPTH = 4,
    SPACING = 4, /* of a worker's own frames, so that others can add some between them */
};

static sync_safepoint_group_t group;

static struct mutator {
    sync_safepoint_thread_t self; /* first */
    sync_frames_t frames;
    sync_frames_entry_t entries[64];
    volatile bool is_running;
    volatile uint64_t progress;
    struct guarded calls;
} mutators[MAX_THREADS];

static struct room rooms[DEPTH];

static struct mutator *begin(struct worker *worker)
{
    struct mutator *own = &mutators[worker->index];

    sync_frames_init(&own->frames, own->entries, COUNT_OF(own->entries), SYNC_FRAMES_GROW_UP);
    (void)sync_frames_switch(&own->frames);
    REQUIRE(sync_safepoint_attach(&group, &own->self), "could not attach");
    return own;
}

static struct mutator *pick(struct worker *worker)
{
    return &mutators[roll(worker, (uint32_t)worker->trial->threads)];
}

static void compute(struct worker *worker, struct mutator *own)
{
    own->is_running = true;
    own->progress++;
    dawdle(worker);
    own->is_running = false;
}

static void require_still(struct worker *worker, const struct mutator *other)
{
    const uint64_t progress = other->progress;

    dawdle(worker);
    REQUIRE(!other->is_running && other->progress == progress, "a thread ran while it was held");
}

static bool is_granted(sync_safepoint_result_t result, sync_deadline_t deadline)
{
    if (result == SYNC_SAFEPOINT_TIMED_OUT)
        require_passed(deadline);
    return result == SYNC_SAFEPOINT_OK;
}

/* `act` gets each thread. Returns false on timeout. */
static bool with_all_stopped(struct worker *worker, void (*act)(struct worker *, struct mutator *))
{
    const sync_deadline_t deadline = maybe_soon(worker);

    if (!is_granted(sync_safepoint_stop_all(&group, NULL, NULL, deadline), deadline))
        return false;
    for (sync_safepoint_thread_t *thread = NULL; (thread = sync_safepoint_next(&group, thread));)
        act(worker, (struct mutator *)thread);
    REQUIRE(sync_safepoint_restart_all(&group) == SYNC_SAFEPOINT_OK, "the restart was refused");
    return true;
}

static void with_one_suspended(struct worker *worker,
                               void (*act)(struct worker *, struct mutator *))
{
    struct mutator *other = pick(worker);
    const sync_deadline_t deadline = maybe_soon(worker);

    if (other == &mutators[worker->index] ||
        !is_granted(sync_safepoint_suspend(&other->self, deadline), deadline))
        return;
    act(worker, other);
    REQUIRE(sync_safepoint_resume(&other->self) == SYNC_SAFEPOINT_OK, "the resume was refused");
}

/* No suspended waiter has this, since nobody polls with it. */
static void inspect_and_lock(struct worker *worker, struct mutator *other)
{
    pass_through(worker, &rooms->lock, &rooms->guarded);
    require_still(worker, other);
}

static void count_call(void *worker, sync_safepoint_thread_t *thread)
{
    require_still(worker, (struct mutator *)thread);
    visit(worker, &((struct mutator *)thread)->calls);
}

static void call_on_one(struct worker *worker)
{
    const sync_deadline_t deadline = maybe_soon(worker);
    const uint64_t before = worker->count;
    const bool ran =
        is_granted(sync_safepoint_run(&pick(worker)->self, count_call, worker, deadline), deadline);

    REQUIRE(worker->count - before == ran, "a function did not run exactly once");
}

static void safepoint_step(struct worker *worker)
{
    static step_t *const waits[] = {room_step, condvar_step, rwlock_step, semaphore_step,
                                    wait_any_step};
    struct mutator *own = begin(worker);

    for (uint32_t left = roll(worker, 32); left > 0; left--) {
        const uint32_t draw = roll(worker, 16);

        compute(worker, own);
        if (draw == 0) {
            (void)with_all_stopped(worker, inspect_and_lock);
        } else if (draw == 1) {
            with_one_suspended(worker, inspect_and_lock);
        } else if (draw == 2) {
            call_on_one(worker);
        } else if (draw < 5) {
            sync_safepoint_enter_blocking(&own->self);
            dawdle(worker);
            sync_safepoint_leave_blocking(&own->self);
        } else if (draw < 10) {
            waits[draw - 5](worker);
        }
        REQUIRE(roll(worker, 2) || !sync_safepoint_poll(&own->self), "a poll left a frame unasked");
    }
    sync_safepoint_detach(&own->self);
}

void stress_safepoints(const struct trial *trial)
{
    (void)run_workers(trial, rooms, safepoint_step, NULL);
    REQUIRE(!sync_safepoint_next(&group, NULL), "a thread is still attached");
}

static void push(struct mutator *own, uintptr_t depth)
{
    REQUIRE(sync_frames_push(&own->frames, &(sync_frame_t){depth * SPACING, .data = own}) ==
                SYNC_FRAMES_OK,
            "a push failed");
}

static void add_frame(struct worker *worker, struct mutator *other)
{
    const sync_frame_t frame = {.address = roll(worker, DEPTH * SPACING) | 1};

    /* It may have one there already. */
    REQUIRE(sync_frames_insert(sync_frames_of(&other->self), &frame) != SYNC_FRAMES_FULL,
            "a stack filled up");
}

/* With `own`, it pauses at each frame. */
static void require_whole(struct worker *worker, const struct mutator *whose, struct mutator *own)
{
    uintptr_t expected = DEPTH;

    for (sync_frame_t frame = {0}; sync_frames_walk(&whose->frames, &frame);) {
        REQUIRE(!frame.data || (frame.data == whose && frame.address == expected-- * SPACING),
                "a walk missed a frame, or saw one twice");
        dawdle(worker);
        if (own)
            (void)sync_safepoint_poll(&own->self);
    }
    REQUIRE(expected == 0, "a walk ended early");
}

static void read_frames(struct worker *worker, struct mutator *other)
{
    require_whole(worker, other, NULL);
}

/* It is stopped only with all its frames in place. */
static void frames_step(struct worker *worker)
{
    struct mutator *own = begin(worker);

    for (int round = 0; round < 8; round++) {
        sync_frames_unwind(&own->frames, 0);
        for (uintptr_t depth = 1; depth <= DEPTH; depth++)
            push(own, depth);
        require_whole(worker, own, own);
        if (roll(worker, 4) == 0)
            (void)with_all_stopped(worker, add_frame);
        else
            with_one_suspended(worker, read_frames);
    }
    sync_safepoint_detach(&own->self);
}

void stress_frames(const struct trial *trial)
{
    (void)run_workers(trial, NULL, frames_step, NULL);
}

static bool is_own_address(void *unused, const sync_frame_t *frame, uint64_t value)
{
    (void)unused;
    return frame->address == value;
}

static void force_return(struct worker *worker, struct mutator *other)
{
    const sync_frames_result_t result = sync_frames_request_return(
        &other->self, (uint64_t)SPACING * (1 + roll(worker, DEPTH)), is_own_address, NULL);

    REQUIRE(result != SYNC_FRAMES_NOT_SUSPENDED, "a suspended thread was said not to be");
}

/* Each depth has a lock. A frame ends by a return, by a longjmp to the base, or early. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static void descend(struct worker *worker, struct mutator *own, uintptr_t depth, jmp_buf base)
{
    struct room *room = &rooms[depth - 1];

    push(own, depth);
    if (roll(worker, 2)) {
        REQUIRE(sync_frames_lock(&own->frames, (sync_microlock_t *)&room->lock) == SYNC_FRAMES_OK,
                "a lock was refused");
        visit(worker, &room->guarded);
    }
    if (depth < DEPTH)
        descend(worker, own, depth + 1, base);
    dawdle(worker);
    if (sync_safepoint_poll(&own->self))
        REQUIRE(sync_frames_return_value(&own->frames) == depth * SPACING,
                "the wrong frame returned early");
    else if (roll(worker, 8) == 0)
        longjmp(base, 1);
    else
        sync_frames_pop(&own->frames, depth * SPACING);
}

static void unwinding_step(struct worker *worker)
{
    struct mutator *own = begin(worker);
    jmp_buf base;

    if (setjmp(base))
        sync_frames_unwind(&own->frames, 0);
    else
        descend(worker, own, 1, base);
    REQUIRE(!sync_frames_walk(&own->frames, &(sync_frame_t){0}), "a frame was left behind");
    with_one_suspended(worker, force_return);
    sync_safepoint_detach(&own->self);
}

void stress_unwinding(const struct trial *trial)
{
    const uint64_t made = run_workers(trial, NULL, unwinding_step, NULL);
    uint64_t recorded = 0;

    for (size_t i = 0; i < COUNT_OF(rooms); i++) {
        REQUIRE(!sync_microlock_is_locked((sync_microlock_t *)&rooms[i].lock),
                "a lock is still held");
        recorded += rooms[i].guarded.visits;
    }
    require_visits(recorded, made);
}
