#include "agent/explore/signal_delivery.h"

#include "agent/check/tasks.h"
#include "agent/explore/allocation.h"
#include "agent/explore/ending.h"
#include "agent/explore/footprint.h"
#include "agent/explore/happens_before.h"
#include "agent/explore/polling.h"
#include "agent/explore/spins.h"
#include "agent/explore/wait_condition.h"
#include "agent/real.h"
#include "agent/signals.h"

struct pending_signal {
    struct pending_signal *next;
    siginfo_t info;
};

uint32_t signals_sent;

/* glibc blocks every signal in a new thread until it has started, so this waits for that. */
static bool blocks(const struct explored_thread *thread, int number)
{
    while (!__atomic_load_n(&control_block->thread_ids[thread->number], __ATOMIC_RELAXED))
        (void)REAL(sched_yield)();
    return task_blocked_signals(thread_kernel_id(thread)) >> (number - 1) & 1;
}

/* POSIX lets any thread that does not block it take a signal for the process. */
static struct explored_thread *find_taker(int number)
{
    if (!blocks(current_thread, number))
        return current_thread;
    for (uint32_t i = 0; i < thread_table.count; i++) {
        if (!blocks(thread_table.alive[i], number))
            return thread_table.alive[i];
    }
    return NULL;
}

/* Only real-time signals queue up. */
static void keep(struct explored_thread *target, const siginfo_t *info)
{
    struct pending_signal **link = &target->pending_signals;

    for (; *link; link = &(*link)->next) {
        if ((*link)->info.si_signo == info->si_signo && info->si_signo < SIGRTMIN)
            return;
    }
    if (target->wait && !thread_can_run(target))
        target->wait->is_cut_short = true;
    *link = allocate_or_stop(sizeof **link);
    (*link)->info = *info;
    loops_note_effect(target);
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
    if (!signal_is_handled(number, false) || (target && blocks(target, number)))
        target = NULL;
    else if (!target)
        target = find_taker(number);
    if (target)
        keep(target, info);
    signals_sent++;
    thread_set_in_scheduler(current_thread, false);
    if (target == current_thread)
        (void)signals_deliver();
    errno = saved_errno;
    return target != NULL;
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

void signals_note_taken(void)
{
    footprint_write(STATE_OF_KERNEL, 1);
    hb_acquire(&signals_sent, false);
    polling_note_progress();
}
