/*
 * Gives a fiber a record like a thread's, for as long as it holds a lock or waits. During each of
 * its events that record stands in for its thread's.
 */
#include "agent/check/emit.h"
#include "agent/check/holds.h"
#include "agent/check/second_thread.h"
#include "agent/check/thread_lifecycle.h"
#include "agent/events.h"

static AGENT_THREAD_LOCAL struct checked_thread *carrier;

/* Its name is its address, which stays the same from one record to the next. */
static struct thread_identity new_identity(const void *fiber)
{
    static _Atomic uint32_t count;
    struct thread_identity who = {
        -1 - (int32_t)(atomic_fetch_add_explicit(&count, 1, memory_order_relaxed) % INT32_MAX), ""};
    size_t length = 0;

    for (uintptr_t rest = (uintptr_t)fiber; rest && length < sizeof who.name - 1; rest /= 16)
        length++;
    for (uintptr_t rest = (uintptr_t)fiber; length > 0; rest /= 16)
        who.name[--length] = "0123456789abcdef"[rest % 16];
    return who;
}

static struct checked_thread *find_or_make_record(const void *fiber)
{
    struct fiber_entry *entry;

    if (!fiber_map_take(fiber, &entry))
        return NULL;
    if (entry)
        return (void *)((char *)entry - offsetof(struct checked_thread, as_fiber));

    struct checked_thread *record = record_allocate(true);
    if (!record)
        return NULL;
    record->as_fiber.fiber = fiber;
    record->has_misused = false;
    sync_microlock_lock(&record->lock);
    record->who = new_identity(fiber);
    sync_microlock_unlock(&record->lock);
    second_thread_count_new_thread();
    record_set_state(record, RECORD_ALIVE);
    return record;
}

bool event_fiber_enters(const void *fiber)
{
    struct guard guard;

    if (!guard_enter(&guard))
        return false;
    carrier = thread_register();

    struct checked_thread *record = carrier ? find_or_make_record(fiber) : NULL;
    if (record) {
        record->call_sites = carrier->call_sites;
        this_thread = record;
    } else if (carrier) {
        report_limit(CAUSE_MEMORY);
    }
    guard_leave(&guard);
    return record;
}

void event_fiber_leaves(const void *fiber)
{
    struct checked_thread *record = this_thread;
    struct guard guard;
    const bool entered = guard_enter(&guard);

    (void)fiber;
    this_thread = carrier;
    carrier->has_misused |= record->has_misused;
    if (!own_hold_count(record) && !record->wait_stack.depth) {
        record_free(record);
    } else if (!fiber_map_put(&record->as_fiber)) {
        holds_remove_all(record);
        record_free(record);
        report_limit(CAUSE_MEMORY);
    }
    if (entered)
        guard_leave(&guard);
}
