#include "agent/profile/fibers.h"

#include "agent/events.h"
#include "agent/fiber_map.h"
#include "agent/profile/recording.h"
#include "agent/profile/threads.h"
#include "agent/profile/waits.h"
#include "base/arena.h"

struct profiled_fiber {
    struct fiber_entry entry;
    struct wait_stack wait_stack;
    struct open_wait waits[];
};

static size_t size_for(const struct wait_stack *stack)
{
    return sizeof(struct profiled_fiber) + stack->depth * sizeof(struct open_wait);
}

static void lend_waits(struct profiled_fiber *fiber, struct profiled_thread *thread)
{
    sync_microlock_lock(&thread->lock);
    thread->wait_stack = fiber->wait_stack;
    for (unsigned level = 0; level < fiber->wait_stack.depth; level++)
        thread->waits[level] = fiber->waits[level];
    sync_microlock_unlock(&thread->lock);
    arena_free(fiber, size_for(&fiber->wait_stack));
}

/* A thread that has a wait of its own is running the fiber's code in a signal handler. */
bool event_fiber_enters(const void *fiber)
{
    struct fiber_entry *entry = NULL;
    struct guard guard;

    if (!profiler_enter(&guard))
        return false;

    struct profiled_thread *thread = thread_register();
    const bool can_follow = thread && !thread->wait_stack.depth && fiber_map_take(fiber, &entry);
    if (entry)
        lend_waits((struct profiled_fiber *)entry, thread);
    if (can_follow)
        thread->runs_fiber = true;
    else
        threads_count_dropped(1);
    guard_leave(&guard);
    return can_follow;
}

static bool take_waits_back(const void *fiber, struct profiled_thread *thread)
{
    const size_t size = size_for(&thread->wait_stack);
    struct profiled_fiber *kept = arena_allocate(size);

    if (!kept)
        return false;
    kept->entry.fiber = fiber;
    kept->wait_stack = thread->wait_stack;
    for (unsigned level = 0; level < kept->wait_stack.depth; level++)
        kept->waits[level] = thread->waits[level];
    if (!fiber_map_put(&kept->entry)) {
        arena_free(kept, size);
        return false;
    }
    sync_microlock_lock(&thread->lock);
    thread->wait_stack.depth = 0;
    sync_microlock_unlock(&thread->lock);
    return true;
}

void event_fiber_leaves(const void *fiber)
{
    struct profiled_thread *thread = thread_current();
    struct guard guard;

    if (thread)
        thread->runs_fiber = false;
    if (!thread || !thread->wait_stack.depth || !profiler_enter(&guard))
        return;
    if (!take_waits_back(fiber, thread))
        waits_drop_all(thread);
    guard_leave(&guard);
}

struct wait_visitor {
    void (*visit)(void *context, const struct open_wait *wait);
    void *context;
};

static void visit_fiber(void *context, struct fiber_entry *entry)
{
    const struct wait_visitor *visitor = context;
    const struct profiled_fiber *fiber = (struct profiled_fiber *)entry;

    for (unsigned level = 0; level < fiber->wait_stack.depth; level++)
        visitor->visit(visitor->context, &fiber->waits[level]);
}

void fibers_visit_waits(void (*visit)(void *context, const struct open_wait *wait), void *context)
{
    fiber_map_visit(visit_fiber, &(struct wait_visitor){visit, context});
}
