#include "tests/runtime/mutator.h"

#include <sched.h>

#include "runtime/monitor.h"

sync_safepoint_group_t group;

void run_mutator(struct task *task)
{
    struct mutator *own = mutator_of(task);

    sync_frames_init(&own->frames, own->entries, COUNT_OF(own->entries), SYNC_FRAMES_GROW_UP);
    CHECK(sync_frames_switch(&own->frames) == NULL);
    CHECK(sync_safepoint_attach(&group, &own->self));
    own->is_attached = true;
    own->body(task);
    sync_safepoint_detach(&own->self);
}

void launch(struct mutator *mutator)
{
    start(&mutator->task);
    while (!mutator->is_attached)
        sched_yield();
}

static bool is_queued_for_release(const struct task *task)
{
    sync_parked_thread_t parked[16];

    for (size_t count = sync_parkinglot_list(parked, COUNT_OF(parked)); count-- > 0;) {
        if (is_entry_of(&parked[count], task) && parked[count].key.kind == SYNC_MONITOR_RESUMED)
            return true;
    }
    return false;
}

void await_held(struct mutator *mutator)
{
    while (!is_queued_for_release(&mutator->task)) {
        CHECK(!mutator->task.done);
        sched_yield();
    }
}

uint64_t dismiss(struct mutator *mutator)
{
    mutator->must_end = true;
    return finish(&mutator->task);
}

void keep_polling(struct task *task)
{
    struct mutator *own = mutator_of(task);

    for (; !atomic_load_explicit(&own->must_end, memory_order_relaxed); sched_yield()) {
        own->work++;
        CHECK(!sync_safepoint_poll(&own->self));
    }
}

void stop_then_poll(struct task *task)
{
    stop_here();
    keep_polling(task);
}

void stay_in_region(struct task *task)
{
    sync_safepoint_thread_t *self = &mutator_of(task)->self;

    sync_safepoint_enter_blocking(self);
    sync_safepoint_enter_blocking(self);
    sync_safepoint_leave_blocking(self);
    stop_here();
    CHECK(!sync_safepoint_poll(self));
    sync_safepoint_leave_blocking(self);
    task->result = ++mutator_of(task)->work;
}
