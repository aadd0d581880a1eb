#include "agent/explore/signal_delivery.h"

#include "agent/check/tasks.h"
#include "agent/explore/allocation.h"
#include "agent/explore/ending.h"
#include "agent/explore/footprint.h"
#include "agent/explore/happens_before.h"
#include "agent/explore/polling.h"
#include "agent/explore/wait_condition.h"
#include "agent/real.h"
#include "agent/signals.h"

struct pending_signal {
    struct pending_signal *next;
    siginfo_t info;
};

uint32_t signals_sent;

static bool has_signal(uint64_t signals, int number)
{
    return signals >> (number - 1) & 1;
}

uint64_t signal_bits(const sigset_t *set)
{
    uint64_t bits = 0;

    for (int number = 1; number < NSIG && number <= 64; number++)
        bits |= (uint64_t)(sigismember(set, number) == 1) << (number - 1);
    return bits;
}

/* glibc blocks every signal in a new thread until it has started, so this waits for that. */
static bool blocks(const struct explored_thread *thread, int number)
{
    while (!__atomic_load_n(&control_block->thread_ids[thread->number], __ATOMIC_RELAXED))
        (void)REAL(sched_yield)();
    return has_signal(task_blocked_signals(thread_kernel_id(thread)), number);
}

static bool accepts(const struct explored_thread *thread, int number)
{
    return has_signal(thread->awaited_signals, number) || !blocks(thread, number);
}

/*
 * POSIX lets any such thread take a signal for the process, and Linux prefers the main thread.
 * Returns its number, or one that no thread has.
 */
static uint32_t find_taker(int number)
{
    if (thread_table.alive[0]->number == 0 && accepts(thread_table.alive[0], number))
        return 0;
    if (accepts(current_thread, number))
        return current_thread->number;
    for (uint32_t i = 0; i < thread_table.count; i++) {
        if (accepts(thread_table.alive[i], number))
            return thread_table.alive[i]->number;
    }
    return UINT32_MAX;
}

/* A signal must not overtake one of its own number that is being kept. */
static bool has_kept(const struct explored_thread *thread, int number)
{
    const struct pending_signal *pending = thread->pending_signals;

    while (pending && pending->info.si_signo != number)
        pending = pending->next;
    return pending;
}

static bool must_keep(const struct explored_thread *target, int number)
{
    return has_kept(target, number) || has_signal(target->awaited_signals, number) ||
           (signal_is_handled(number, false) && !blocks(target, number));
}

/* Only real-time signals queue up. */
static void keep(struct explored_thread *target, const siginfo_t *info)
{
    struct pending_signal **link = &target->pending_signals;

    if (info->si_signo < SIGRTMIN && has_kept(target, info->si_signo))
        return;
    while (*link)
        link = &(*link)->next;
    if (target->wait && !thread_can_run(target) && !blocks(target, info->si_signo))
        target->wait->is_cut_short = true;
    *link = allocate_or_stop(sizeof **link);
    (*link)->info = *info;
    footprint_note_effect(target);
    /* Its handler has to wait for the barrier, so a hang might not be a real one. */
    if (target->wait && target->wait->queue == QUEUE_BARRIER)
        ending_note_signal_sent();
}

bool signals_send(struct explored_thread *target, const siginfo_t *info)
{
    const int saved_errno = errno;
    const int number = info->si_signo;

    footprint_write(STATE_OF_KERNEL, 1);
    footprint_cover_all();
    polling_note_progress();
    hb_release(&signals_sent, false);
    hb_release_to_unseen_code(&current_thread->clock); /* which calls the handler */

    thread_set_in_scheduler(current_thread, true);
    if (!target)
        target = thread_table_find_number(find_taker(number));

    const bool is_kept = target && must_keep(target, number);
    if (is_kept)
        keep(target, info);
    signals_sent++;
    thread_set_in_scheduler(current_thread, false);
    if (current_thread->pending_signals)
        (void)signals_deliver();
    errno = saved_errno;
    return is_kept;
}

/* A handler takes steps of its own, and may leave by longjmp. */
bool signals_deliver(void)
{
    struct explored_thread *self = current_thread;
    const int saved_errno = errno;
    bool restarts = true;

    while (self->pending_signals) {
        struct pending_signal *first = self->pending_signals;
        siginfo_t info = first->info;

        self->pending_signals = first->next;
        arena_free(first, sizeof *first);
        restarts = restarts && !signal_is_handled(info.si_signo, true);
        (void)REAL(syscall)(SYS_rt_tgsigqueueinfo, getpid(), gettid(), info.si_signo, &info);
    }
    errno = saved_errno;
    return restarts;
}

bool signals_deliver_unmasked(const sigset_t *mask)
{
    const int saved_errno = errno;
    sigset_t without_tick = *mask;

    (void)sigaddset(&without_tick, TICK_SIGNAL);

    const bool has_run =
        REAL(syscall)(SYS_ppoll, NULL, 0, &(struct timespec){0}, &without_tick, NSIG / 8) < 0;
    errno = saved_errno;
    if (has_run)
        signals_note_taken();
    return has_run;
}

void signals_begin_wait(const sigset_t *blocked, uint64_t awaited, sigset_t *old_mask)
{
    (void)REAL(pthread_sigmask)(SIG_BLOCK, blocked, old_mask);
    current_thread->awaited_signals = awaited & signal_bits(old_mask);
}

void signals_end_wait(const sigset_t *old_mask)
{
    current_thread->awaited_signals = 0;
    (void)REAL(pthread_sigmask)(SIG_SETMASK, old_mask, NULL);
}

void signals_note_taken(void)
{
    footprint_write(STATE_OF_KERNEL, 1);
    hb_acquire(&signals_sent, false);
    polling_note_progress();
}
