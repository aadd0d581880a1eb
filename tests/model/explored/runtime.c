/* Safepoints, frames and unwinding. They need thread-specific keys, which Relacy lacks. */
#include <sync/all.h>

#include "../model.h"

#define NEVER sync_deadline_never()

static sync_safepoint_group_t groups[2];
static sync_microlock_t byte_lock;
static sync_latch_t arrivals;

static struct mutator {
    sync_safepoint_thread_t self; /* first */
    sync_frames_t frames;
    sync_frames_entry_t entries[8];
    volatile bool is_running;
    volatile unsigned calls;
} mutators[MODEL_MAX_THREADS];

static void expect_two(void)
{
    MODEL_ASSERT(sync_latch_add(&arrivals, 2));
}

static void expect_none(void)
{
}

static struct mutator *attach_to(sync_safepoint_group_t *group)
{
    struct mutator *own = &mutators[model_thread()];

    sync_frames_init(&own->frames, own->entries, 8, SYNC_FRAMES_GROW_UP);
    (void)sync_frames_switch(&own->frames);
    MODEL_ASSERT(sync_safepoint_attach(group, &own->self));
    return own;
}

static void meet(void)
{
    sync_latch_count_down(&arrivals, 1);
    sync_latch_wait(&arrivals);
}

static void compute(struct mutator *own)
{
    own->is_running = true;
    own->is_running = false;
}

/* It ends without a detach. */
static void mutate(void)
{
    struct mutator *own = attach_to(groups);

    compute(own);
    (void)sync_safepoint_poll(&own->self);
    compute(own);
    sync_safepoint_enter_blocking(&own->self);
    sync_safepoint_leave_blocking(&own->self);
    compute(own);
}

static void require_all_still(void)
{
    for (sync_safepoint_thread_t *thread = NULL; (thread = sync_safepoint_next(groups, thread));)
        MODEL_ASSERT(!((struct mutator *)thread)->is_running);
}

static void stop_all_until(sync_deadline_t deadline)
{
    struct mutator *own = attach_to(groups);

    if (sync_safepoint_stop_all(groups, NULL, NULL, deadline) == SYNC_SAFEPOINT_OK) {
        require_all_still();
        compute(own);
        MODEL_ASSERT(sync_safepoint_restart_all(groups) == SYNC_SAFEPOINT_OK);
    }
    sync_safepoint_detach(&own->self);
}

static void stop_all(void)
{
    stop_all_until(NEVER);
}

static void stop_all_timed(void)
{
    stop_all_until(sync_deadline_after(1000000));
}

/* Threads 0 and 1 are in different groups. */
static void suspend_each_other(void)
{
    struct mutator *own = attach_to(&groups[model_thread()]);
    struct mutator *other = &mutators[!model_thread()];

    meet();
    if (sync_safepoint_suspend(&other->self, NEVER) == SYNC_SAFEPOINT_OK) {
        compute(own);
        MODEL_ASSERT(!other->is_running);
        MODEL_ASSERT(sync_safepoint_resume(&other->self) == SYNC_SAFEPOINT_OK);
    }
    sync_safepoint_detach(&own->self);
}

static void count_call(void *runs, sync_safepoint_thread_t *thread)
{
    struct mutator *target = (struct mutator *)thread;

    MODEL_ASSERT(!target->is_running && target->calls++ == 0);
    ++*(unsigned *)runs;
    target->calls--;
}

static void call_on_last(void)
{
    struct mutator *own = attach_to(groups);
    unsigned runs = 0;
    const sync_safepoint_result_t result =
        sync_safepoint_run(&mutators[2].self, count_call, &runs,
                           model_thread() ? NEVER : sync_deadline_after(1000000));

    MODEL_ASSERT(runs == (result == SYNC_SAFEPOINT_OK));
    sync_safepoint_detach(&own->self);
}

static void want_lock(void)
{
    struct mutator *own = attach_to(groups);

    meet();
    sync_microlock_lock(&byte_lock);
    sync_microlock_unlock(&byte_lock);
    sync_safepoint_detach(&own->self);
}

static void hand_over_and_retake(void)
{
    sync_microlock_lock(&byte_lock);
    meet();
    MODEL_ASSERT(sync_safepoint_stop_all(groups, NULL, NULL, NEVER) == SYNC_SAFEPOINT_OK);
    sync_microlock_unlock_fair(&byte_lock);
    sync_microlock_lock(&byte_lock);
    sync_microlock_unlock(&byte_lock);
    MODEL_ASSERT(sync_safepoint_restart_all(groups) == SYNC_SAFEPOINT_OK);
}

static sync_rwlock_t table;

static void want_to_write(void)
{
    struct mutator *own = attach_to(groups);

    meet();
    sync_rwlock_write_lock(&table);
    sync_rwlock_write_unlock(&table);
    sync_safepoint_detach(&own->self);
}

/* Its first read stands for that of a thread that is stopped. */
static void read_beside_writer(void) SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    sync_rwlock_read_lock(&table);
    meet();
    MODEL_ASSERT(sync_safepoint_stop_all(groups, NULL, NULL, NEVER) == SYNC_SAFEPOINT_OK);
    sync_rwlock_upgradable_lock(&table);
    sync_rwlock_upgradable_unlock(&table);
    MODEL_ASSERT(sync_safepoint_restart_all(groups) == SYNC_SAFEPOINT_OK);
    sync_rwlock_read_unlock(&table);
}

static void push(struct mutator *own, uintptr_t address)
{
    MODEL_ASSERT(sync_frames_push(&own->frames, &(sync_frame_t){address, .data = own}) ==
                 SYNC_FRAMES_OK);
}

static void walk_own_frames(void)
{
    struct mutator *own = attach_to(groups);
    uintptr_t seen = 0;

    push(own, 2);
    push(own, 4);
    push(own, 6);
    for (sync_frame_t frame = {0}; sync_frames_walk(&own->frames, &frame);) {
        seen = frame.data ? 10 * seen + frame.address : seen;
        (void)sync_safepoint_poll(&own->self);
    }
    MODEL_ASSERT(seen == 642);
    sync_safepoint_detach(&own->self);
}

static void add_frames(void)
{
    MODEL_ASSERT(sync_safepoint_stop_all(groups, NULL, NULL, NEVER) == SYNC_SAFEPOINT_OK);

    const sync_safepoint_thread_t *thread = sync_safepoint_next(groups, NULL);
    for (uintptr_t address = 1; thread && address <= 7; address += 2)
        MODEL_ASSERT(sync_frames_insert(sync_frames_of(thread),
                                        &(sync_frame_t){.address = address}) == SYNC_FRAMES_OK);
    MODEL_ASSERT(sync_safepoint_restart_all(groups) == SYNC_SAFEPOINT_OK);
}

static void lock_in_frame(void)
{
    struct mutator *own = attach_to(groups);

    push(own, 1);
    MODEL_ASSERT(sync_frames_lock(&own->frames, &byte_lock) == SYNC_FRAMES_OK);
    model_touch(0, MODEL_HERE);
    if (sync_safepoint_poll(&own->self))
        MODEL_ASSERT(sync_frames_return_value(&own->frames) == 7 &&
                     !sync_frames_walk(&own->frames, &(sync_frame_t){0}));
    sync_frames_pop(&own->frames, 1);
    MODEL_ASSERT(!sync_safepoint_poll(&own->self));
    sync_safepoint_detach(&own->self);
}

static void force_return(void)
{
    sync_safepoint_thread_t *thread = &mutators[1].self;

    if (sync_safepoint_suspend(thread, NEVER) != SYNC_SAFEPOINT_OK)
        return;

    const sync_frames_result_t result = sync_frames_request_return(thread, 7, NULL, NULL);
    MODEL_ASSERT(result == SYNC_FRAMES_OK || result == SYNC_FRAMES_NO_FRAME);
    MODEL_ASSERT(sync_safepoint_resume(thread) == SYNC_SAFEPOINT_OK);
}

const struct scenario runtime_scenarios[] = {
    {"runtime-two-stoppers", 0, 0, expect_none, {stop_all, stop_all, mutate}},
    {"runtime-stop-times-out", 0, 0, expect_none, {stop_all_timed, mutate, mutate}},
    {"runtime-suspend-each-other", 0, 0, expect_two, {suspend_each_other, suspend_each_other}},
    {"runtime-calls", 0, 0, expect_none, {call_on_last, call_on_last, mutate}},
    {"runtime-call-in-stop", 0, 0, expect_none, {stop_all, call_on_last, mutate}},
    {"runtime-handed-lock", 0, 0, expect_two, {hand_over_and_retake, want_lock}},
    {"runtime-draining-writer", 0, 0, expect_two, {read_beside_writer, want_to_write}},
    {"runtime-walk", 0, 0, expect_none, {add_frames, walk_own_frames}},
    {"runtime-early-return", 0, 0, expect_none, {force_return, lock_in_frame, lock_in_frame}},
    {0},
};
