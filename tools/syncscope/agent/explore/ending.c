#include "agent/explore/ending.h"

#include <stdio.h>

#include "agent/check/emit.h"
#include "agent/check/tasks.h"
#include "agent/check/timers.h"
#include "agent/check/watchdog.h"
#include "agent/explore/libsync_waits.h"
#include "agent/explore/thread_table.h"
#include "agent/explore/trace.h"
#include "agent/explore/wait_condition.h"
#include "agent/real.h"
#include "agent/signals.h"

static bool signal_was_sent;
static uint64_t descriptor_signals;

void ending_note_signal_descriptor(uint64_t signals)
{
    descriptor_signals |= signals;
}

void ending_note_signal_sent(void)
{
    signal_was_sent = true;
}

/*
 * How many threads the kernel should list: those in the table, the main thread even if it has
 * ended, since it stays as a zombie, and the caller if it is another thread that is ending.
 */
static uint32_t expected_task_count(void)
{
    const bool main_has_ended = thread_table.alive[0]->number != 0;
    const bool caller_is_extra = current_thread->ended && current_thread->number != 0;

    return thread_table.count + main_has_ended + caller_is_extra;
}

static bool awaits_timer(void)
{
    uint64_t awaited = descriptor_signals;

    for (uint32_t i = 0; i < thread_table.count; i++)
        awaited |= thread_table.alive[i]->awaited_signals;
    return timers_pending_signals(false) || (timers_armed_signals(false) & awaited);
}

/* No thread can run. That is a hang only if nothing outside the scheduler can end a wait. */
static enum ending classify_hang(void)
{
    if (task_count_is(expected_task_count()) == ANSWER_NO)
        return STOPS_FOR_FOREIGN_THREAD;
    if (awaits_timer() || (signal_was_sent && program_has_handler(false)))
        return STOPS_FOR_SIGNAL;
    for (uint32_t i = 0; i < thread_table.count; i++) {
        const struct wait_condition *wait = thread_table.alive[i]->wait;

        if (wait && wait->is_open_to_others && wait->is_open_to_others(wait->address))
            return STOPS_FOR_SHARED_WAIT;
    }
    return ENDS_HUNG;
}

static void report_endless(void)
{
    struct finding_builder finding;

    if (this_thread && finding_open_blocking(&finding, FINDING_STUCK_WAIT, CAUSE_ENDLESS, 0)) {
        finding_add_thread(&finding, this_thread, NULL);
        finding_add_event(&finding, EVENT_LOOPS, NULL, (struct lock_mode){0}, stack_capture(0),
                          (struct thread_identity){0});
        finding_send(&finding);
    }
}

void end_run(enum ending ending)
{
    guard_is_held = true;
    if (ending == ENDS_HUNG)
        ending = classify_hang();
    control_block->result.ending = ending;
    if (control_block->request.reports)
        (void)fflush_unlocked(stdout);
    trace_send();
    if (control_block->request.reports && ending == ENDS_HUNG) {
        libsync_waits_resolve();
        watchdog_report_certain_hang();
    }
    if (control_block->request.reports && ending == ENDS_ENDLESS)
        report_endless();
    if (control_block->request.under_debugger)
        (void)raise(SIGTRAP);
    REAL(_exit)(EXIT_FAILURE);
    __builtin_unreachable();
}
