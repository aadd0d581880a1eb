/*
 * A timer signal samples the running thread. If the thread has taken no step, and is repeatedly at
 * one instruction with the same registers and locals, it is in a loop that changes nothing. It
 * makes no difference where in such a loop it yields, so the run still replays.
 *
 * A loop that counts its iterations never repeats its state. It is made to yield after
 * LONGEST_RUN_WITHOUT_STEP, and such a run may not replay exactly.
 */
#include "agent/explore/spins.h"

#include <gnu/libc-version.h>
#include <string.h>
#include <sys/auxv.h>
#include <ucontext.h>

#include "agent/explore/exhaustive.h"
#include "agent/explore/scheduler.h"
#include "agent/explore/signal_delivery.h"
#include "agent/modules.h"
#include "agent/real.h"
#include "agent/timed_lock.h"
#include "base/table.h"

enum {
    USER_TIME_CLOCK = -7, /* the kernel's clock id for the user CPU time of this process */
    RED_ZONE = 128,       /* bytes below the stack pointer in which a leaf function has locals */
    STACK_SAMPLED = 384,
    SAMPLES = 16,
    /* One repeat is not enough: a thread that was not scheduled is also where it was before. */
    REPEATS_PER_SPIN = 4,
    QUICK_PERIOD = 60000, /* in nanoseconds */
    QUICK_SAMPLES = 64,   /* after this many with no step, the loop is taken for real work */
    LONGEST_RUN_WITHOUT_STEP = 250000000, /* in nanoseconds */
};

static struct sampler {
    uint32_t steps; /* the run's count of steps, as last seen */
    int64_t since;  /* when that was first seen, on the real clock */
    uint32_t count, repeats;
    uint64_t samples[SAMPLES];
    timer_t timer; /* for sample_quickly() */
    bool has_timer;
} sampler;

static bool create_timer(clockid_t clock, timer_t *timer)
{
    return timer_create(
               clock, &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = TICK_SIGNAL},
               timer) == 0;
}

/*
 * The CPU-time timer is only as fine as the kernel's tick, so once a spin is suspected this second
 * timer samples faster. It runs on real time, and so can interrupt system calls. It fires only once
 * for each call, so that the thread gets to run even if the handler is slow.
 */
static void sample_quickly(bool on)
{
    const struct timespec period = {0, on ? QUICK_PERIOD : 0};

    if (on && !sampler.has_timer)
        sampler.has_timer = create_timer(CLOCK_MONOTONIC, &sampler.timer);
    if (sampler.has_timer)
        (void)timer_settime(sampler.timer, 0, &(struct itimerspec){.it_value = period}, NULL);
}

/*
 * Returns 0 if the thread must not be preempted here: in libc, the loader or the agent it may hold
 * a lock that the scheduler does not know of.
 */
static uint64_t hash_state(const ucontext_t *context)
{
#if defined(__x86_64__)
    const greg_t *registers = context->uc_mcontext.gregs;
    const struct loaded_module *module = module_at((uintptr_t)registers[REG_RIP]);

    if (module == module_at((uintptr_t)hash_state) ||
        module == module_at((uintptr_t)gnu_get_libc_version()) ||
        module == module_at(getauxval(AT_BASE)))
        return 0;
    return (hash_bytes(registers, (REG_RIP + 1) * sizeof *registers) +
            hash_bytes(context->uc_mcontext.fpregs, offsetof(struct _libc_fpstate, _xmm[16])) +
            hash_bytes((const char *)registers[REG_RSP] - RED_ZONE, STACK_SAMPLED)) |
           1;
#else
    (void)context;
    return 0;
#endif
}

static bool is_spinning(const ucontext_t *context)
{
    const uint32_t steps = run_steps();
    const uint64_t now = hash_state(context);

    if (steps != sampler.steps) {
        sampler.steps = steps;
        sampler.since = monotonic_now();
        sampler.count = sampler.repeats = 0;
        memset(sampler.samples, 0, sizeof sampler.samples);
        return false;
    }

    bool is_repeat = false;
    for (size_t i = 0; now && i < SAMPLES; i++)
        is_repeat |= sampler.samples[i] == now;
    if (is_repeat && ++sampler.repeats == REPEATS_PER_SPIN)
        return true;
    sampler.samples[sampler.count++ % SAMPLES] = now;
    if (!now || monotonic_now() - sampler.since <= LONGEST_RUN_WITHOUT_STEP)
        return false;
    exhaustive_close_log(LOG_HAS_TIMED_SWITCH);
    return true;
}

/* The kernel may give the signal to any thread, which passes it on to the running one. */
static void on_tick(int number, siginfo_t *info, void *context)
{
    const pid_t running_thread =
        atomic_load_explicit(&control_block->result.running_thread, memory_order_relaxed);
    struct guard guard;

    if (gettid() != running_thread) {
        const int saved_errno = errno;

        if (info->si_code != SI_TKILL)
            (void)REAL(tgkill)(getpid(), running_thread, number);
        errno = saved_errno;
    } else if (thread_is_controlled() && guard_enter(&guard)) {
        const bool spins = is_spinning(context);

        guard_leave(&guard);
        if (spins) {
            control_block->result.has_spins = true;
            sample_quickly(true); /* the next thread may spin too */
            scheduler_point(OP_SPIN, NULL);
        }
    }
    if (gettid() == running_thread && sampler.count < QUICK_SAMPLES &&
        (sampler.count || control_block->request.has_spins || control_block->result.has_spins))
        sample_quickly(true);
}

void spins_start(void)
{
    const struct timespec tick = {0, 1000000};
    timer_t timer;

    sampler.steps = UINT32_MAX;
    (void)REAL(sigaction)(
        TICK_SIGNAL,
        &(struct sigaction){.sa_sigaction = on_tick, .sa_flags = SA_SIGINFO | SA_RESTART}, NULL);
    /* Unlike a timer of setitimer(), this one does not survive an exec. */
    if (create_timer(USER_TIME_CLOCK, &timer))
        (void)timer_settime(timer, 0, &(struct itimerspec){tick, tick}, NULL);
    if (control_block->request.has_spins)
        sample_quickly(true);
}

void spins_spare_call(void)
{
    sample_quickly(false);
}
