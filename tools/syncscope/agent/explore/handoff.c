#include "agent/explore/handoff.h"

#include <linux/futex.h>

#include "agent/real.h"

/* A thread that has handed off for the last time, but may still be running libc's exit code. */
static const struct explored_thread *exiting;

void handoff_to(struct explored_thread *next)
{
    /* Pairs with the acquire in handoff_wait(). */
    atomic_store_explicit(&next->may_run, true, memory_order_release);
    real_futex(&next->may_run, FUTEX_WAKE_PRIVATE, 1);
}

void handoff_at_exit(const struct explored_thread *self, struct explored_thread *next)
{
    exiting = self;
    handoff_to(next);
}

/* The main thread stays as a zombie, but the kernel clears the id that glibc keeps for it. */
static bool has_exited(const struct explored_thread *thread)
{
    clockid_t unused;

    return thread->number == 0 ? pthread_getcpuclockid(thread->handle, &unused) != 0
                               : tgkill(run_process(), thread_kernel_id(thread), 0) != 0;
}

void handoff_wait(struct explored_thread *self)
{
    /* Pairs with the release in handoff_to(). */
    while (!atomic_load_explicit(&self->may_run, memory_order_acquire))
        real_futex(&self->may_run, FUTEX_WAIT_PRIVATE, false);
    atomic_store_explicit(&self->may_run, false, memory_order_relaxed);
    atomic_store_explicit(&control_block->result.running_thread, thread_kernel_id(self),
                          memory_order_relaxed);
    /*
     * An exiting thread frees memory. If we ran beside it, the addresses that malloc returns would
     * depend on the kernel's scheduling, and the run might not replay.
     */
    while (exiting && !has_exited(exiting))
        (void)REAL(syscall)(SYS_sched_yield);
    exiting = NULL;
}
