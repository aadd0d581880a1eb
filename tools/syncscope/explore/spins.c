/*
 * A timer samples a thread that has been running with no step. If it is twice at one instruction
 * with the same registers, it is going round in a circle, and where in that it yields makes no
 * difference. So the run still replays. A loop that counts its turns yields after a long time.
 */
#include "explore/spins.h"

#include <gnu/libc-version.h>
#include <string.h>
#include <sys/time.h>
#include <ucontext.h>

#include "agent/modules.h"
#include "agent/patience.h"
#include "agent/real.h"
#include "explore/scheduler.h"
#include "record/table.h"

/* gdb passes this one on in silence. */
#define TICK_SIGNAL SIGVTALRM

enum {
    SAMPLES = 16,
    QUICK_PERIOD = 100000,
    QUICK_SAMPLES = 64, /* in a row, before the loop is taken for real work */
    LONGEST_TURN = 250000000,
};

static struct watch {
    uint32_t steps;
    int64_t since;
    uint32_t count;
    uint64_t samples[SAMPLES];
    timer_t timer;
    bool has_timer;
} watch;

/* The timer of processor time is as coarse as the kernel's tick. This one can interrupt calls. */
static void sample_quickly(bool on)
{
    const struct timespec period = {0, on ? QUICK_PERIOD : 0};

    if (on && !watch.has_timer)
        watch.has_timer = timer_create(CLOCK_MONOTONIC,
                                       &(struct sigevent){.sigev_notify = SIGEV_SIGNAL,
                                                          .sigev_signo = TICK_SIGNAL},
                                       &watch.timer) == 0;
    if (watch.has_timer)
        (void)timer_settime(watch.timer, 0, &(struct itimerspec){period, period}, NULL);
}

/* 0 if the thread is in libc or in us, where it may hold a lock that we do not know of. */
static uint64_t sample(const ucontext_t *context)
{
#if defined(__x86_64__)
    const greg_t *registers = context->uc_mcontext.gregs;
    const struct loaded_module *module = module_at((uintptr_t)registers[REG_RIP]);

    if (module == module_at((uintptr_t)sample) ||
        module == module_at((uintptr_t)gnu_get_libc_version()))
        return 0;
    return hash_bytes(registers, (REG_RIP + 1) * sizeof *registers) | 1;
#else
    (void)context;
    return 0;
#endif
}

static bool is_spinning(const ucontext_t *context)
{
    const uint32_t steps = atomic_load_explicit(&stage.board->result.steps, memory_order_relaxed);
    const uint64_t now = sample(context);

    if (steps != watch.steps) {
        watch.steps = steps;
        watch.since = monotonic_now();
        watch.count = 0;
        memset(watch.samples, 0, sizeof watch.samples);
        if (!stage.board->request.has_spins)
            sample_quickly(false);
        return false;
    }
    if (watch.count == 0 || watch.count == QUICK_SAMPLES)
        sample_quickly(watch.count == 0);
    for (size_t i = 0; now && i < SAMPLES; i++) {
        if (watch.samples[i] == now)
            return true;
    }
    watch.samples[watch.count++ % SAMPLES] = now;
    return now && monotonic_now() - watch.since > LONGEST_TURN;
}

static void on_tick(int number, siginfo_t *info, void *context)
{
    const pid_t runner = atomic_load_explicit(&stage.board->result.runner, memory_order_relaxed);
    struct guard guard;

    if (gettid() != runner) {
        const int saved_errno = errno;

        if (info->si_code != SI_TKILL)
            (void)tgkill(getpid(), runner, number);
        errno = saved_errno;
    } else if (scheduler_controls() && guard_enter(&guard)) {
        const bool spins = is_spinning(context);

        guard_leave(&guard);
        if (spins) {
            stage.board->result.has_spins = true;
            scheduler_point(OP_SPIN, NULL);
        }
    }
}

void spins_start(void)
{
    const struct timeval tick = {0, 1000};

    (void)REAL(sigaction)(
        TICK_SIGNAL,
        &(struct sigaction){.sa_sigaction = on_tick, .sa_flags = SA_SIGINFO | SA_RESTART}, NULL);
    (void)setitimer(ITIMER_VIRTUAL, &(struct itimerval){tick, tick}, NULL);
    if (stage.board->request.has_spins)
        sample_quickly(true);
}
