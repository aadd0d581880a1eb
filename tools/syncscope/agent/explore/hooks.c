/*
 * Turns each access of instrumented code into a scheduling point, an operation of the memory model
 * and a check for races.
 */
#include "agent/explore/hooks.h"

#include "agent/explore/choice.h"
#include "agent/explore/footprint.h"
#include "agent/explore/happens_before.h"
#include "agent/explore/instrumented_code.h"
#include "agent/explore/loops.h"
#include "agent/explore/polling.h"
#include "agent/explore/races.h"
#include "agent/explore/reached_states.h"
#include "agent/explore/scheduler.h"
#include "agent/explore/store_buffer.h"
#include "agent/explore/store_history.h"
#include "agent/explore/uninstrumented.h"
#include "agent/stack_bounds.h"

/* Returns false if the thread is not controlled. */
static bool resume(void)
{
    if (!thread_is_controlled())
        return false;
    instrumented_resume();
    return true;
}

/* Returns false, with no scheduling point, if the thread is not controlled. */
static bool point(enum operation operation, const volatile void *address)
{
    if (!resume())
        return false;
    control_block->result.ran_instrumented = true;
    if (operation == OP_LOAD || operation == OP_STORE || operation == OP_MODIFY)
        uninstrumented_note_use(address);
    scheduler_point(operation, address);
    return true;
}

/* Between these two, the accesses of a signal handler are not modelled. */
static void begin_event(void)
{
    thread_set_in_scheduler(current_thread, true);
    (void)clock_tick(&current_thread->clock, current_thread->number);
}

/* The check comes last, because an access that acquires is itself ordered by what it has read. */
static void end_event(const volatile void *address, size_t size, unsigned flags, const void *code)
{
    races_note_access(address, size, flags, code);
    thread_set_in_scheduler(current_thread, false);
    loops_clear_stack();
}

static void note_atomic_write(const volatile void *address, struct atomic_value before,
                              struct atomic_value after)
{
    if (!same_value(before, after)) {
        polling_note_progress();
        uninstrumented_note_change(address);
        reached_states_note_change(address, after);
    }
}

void syncscope_explore_access(const volatile void *address, size_t size, enum plain_access access,
                              const void *code)
{
    const bool writes = access != PLAIN_READ;

    if (!point(writes ? OP_WRITE : OP_READ, address))
        return;
    begin_event();
    store_buffer_access(address, size, writes);
    if (writes)
        history_note_plain_write((uintptr_t)address, size);
    /* A loop that waits may well write to its own local variables. */
    if (writes && !stack_is_own(address)) {
        footprint_write(address, size);
        polling_note_progress();
    } else {
        footprint_note(extent_at(address, size, writes));
    }
    end_event(address, size, access == PLAIN_WRITE ? ACCESS_WRITES : ACCESS_READS, code);
}

bool syncscope_explore_load(const volatile void *address, size_t size, int order, void *value)
{
    if (!point(OP_LOAD, address))
        return false;

    struct atomic_value read = value_at(address, size);
    begin_event();
    if (run_is_of_version_1()) {
        read.words[0] = store_buffer_load(address, size);
        uninstrumented_after_load(address, read.words[0], order);
    } else {
        read = history_load(address, size, order);
    }
    end_event(address, size, ACCESS_IS_ATOMIC, NULL);
    memcpy(value, read.words, size);
    return true;
}

bool syncscope_explore_store(const volatile void *address, size_t size, const void *value,
                             int order)
{
    if (!point(OP_STORE, address))
        return false;

    const struct atomic_value before = value_at(address, size);
    const struct atomic_value after = value_at(value, size);
    bool is_overwritten = false;
    note_atomic_write(address, before, after);
    begin_event();
    if (run_is_of_version_1())
        store_buffer_store(address, size, before.words[0], after.words[0], order);
    else
        is_overwritten = !history_store(address, size, after, order);
    end_event(address, size, ACCESS_IS_ATOMIC | ACCESS_WRITES, NULL);
    return is_overwritten;
}

bool syncscope_explore_modify(const volatile void *address, size_t size,
                              const struct modification *how, void *stale)
{
    struct atomic_value read;

    if (!point(OP_MODIFY, address) || run_is_of_version_1())
        return false;
    thread_set_in_scheduler(current_thread, true);
    current_thread->age_of_modified = history_begin_modify(address, size, how, &read);
    thread_set_in_scheduler(current_thread, false);
    memcpy(stale, read.words, size);
    return current_thread->age_of_modified > 0;
}

/* No thread fails spuriously twice in a row, so a loop that retries always gets on. */
bool syncscope_explore_fails_spuriously(void)
{
    if (!thread_is_controlled() || run_is_of_version_1())
        return false;
    current_thread->has_failed_spuriously =
        !current_thread->has_failed_spuriously && choose_option(OP_PICK_FAILURE, 2);
    return current_thread->has_failed_spuriously;
}

void syncscope_explore_modified(const volatile void *address, size_t size, const void *before,
                                const volatile void *after, int order)
{
    if (!thread_is_controlled())
        return;

    const struct atomic_value old = value_at(before, size);
    const struct atomic_value new = after ? value_at(after, size) : old;
    note_atomic_write(address, old, new);
    begin_event();
    if (run_is_of_version_1())
        store_buffer_store(address, size, old.words[0], new.words[0], order);
    else
        history_end_modify(address, size, current_thread->age_of_modified, old, after ? &new : NULL,
                           order);
    end_event(address, size, ACCESS_IS_ATOMIC | (after ? ACCESS_WRITES : ACCESS_READS), NULL);
}

/* Only a seq_cst fence is a scheduling point. Stored schedules count their steps on that basis. */
void syncscope_explore_fence(int order)
{
    if (!(order == __ATOMIC_SEQ_CST ? point(OP_FENCE, NULL) : resume()))
        return;
    if (order == __ATOMIC_SEQ_CST)
        store_buffer_drain();
    hb_fence(order);
}

/* The modules that the program starts with are scanned before there is any thread to control. */
void syncscope_explore_loaded(void)
{
    if (thread_is_controlled())
        instrumented_scan();
}

void syncscope_explore_enter(const void *caller)
{
    if (thread_is_controlled()) {
        control_block->result.ran_instrumented = true;
        instrumented_enter(caller);
    }
}

void syncscope_explore_leave(void)
{
    if (thread_is_controlled())
        instrumented_leave();
}

void syncscope_explore_release(const volatile void *address, bool shared)
{
    if (!resume())
        return;
    store_buffer_release(address);
    hb_release(address, shared);
}

void syncscope_explore_acquire(const volatile void *address, bool shared)
{
    if (!resume())
        return;
    store_buffer_acquire(address);
    hb_acquire(address, shared);
}

void syncscope_explore_ignore(int change)
{
    if (thread_is_controlled())
        current_thread->ignores_accesses += change;
}

void syncscope_explore_allow_races(const volatile void *address, size_t size)
{
    if (!resume())
        return;
    begin_event();
    end_event(address, size, ACCESS_IS_BENIGN, NULL);
}
