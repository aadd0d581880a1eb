/*
 * A timer samples a thread that has been running with no step. If it is often at one instruction
 * with the same registers and locals, it is going round in a circle, and where in that it yields
 * makes no difference. So the run still replays. A loop that counts its turns yields after a long
 * time.
 */
#include "agent/explore/spins.h"

#include <gnu/libc-version.h>
#include <poll.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <ucontext.h>

#include "agent/explore/scheduler.h"
#include "agent/modules.h"
#include "agent/real.h"
#include "agent/timed_lock.h"
#include "base/table.h"

/* gdb passes this one on in silence. */
#define TICK_SIGNAL SIGVTALRM

enum {
    USER_TIME_CLOCK = -7, /* the kernel's number for this process's time outside it */
    RED_ZONE = 128,
    STACK_SAMPLED = 384,
    SAMPLES = 16,
    /* A thread that the kernel or its host kept from running is also where it was. */
    REPEATS_OF_A_SPIN = 4,
    QUICK_PERIOD = 60000,
    QUICK_SAMPLES = 64, /* in a row, before the loop is taken for real work */
    LONGEST_TURN = 250000000,
};

static struct watch {
    uint32_t steps;
    int64_t since;
    uint32_t count, repeats;
    uint64_t samples[SAMPLES];
    timer_t timer;
    bool has_timer;
} watch;

static bool create_timer(clockid_t clock, timer_t *timer)
{
    return timer_create(
               clock, &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = TICK_SIGNAL},
               timer) == 0;
}

/* The timer of processor time is as coarse as the kernel's tick. This one can interrupt calls. It
 * fires once, so that the thread gets to run after a slow handler. */
static void sample_quickly(bool on)
{
    const struct timespec period = {0, on ? QUICK_PERIOD : 0};

    if (on && !watch.has_timer)
        watch.has_timer = create_timer(CLOCK_MONOTONIC, &watch.timer);
    if (watch.has_timer)
        (void)timer_settime(watch.timer, 0, &(struct itimerspec){.it_value = period}, NULL);
}

/* 0 if the thread is in libc, the loader or us, where it may hold a lock that we do not know of. */
static uint64_t sample(const ucontext_t *context)
{
#if defined(__x86_64__)
    const greg_t *registers = context->uc_mcontext.gregs;
    const struct loaded_module *module = module_at((uintptr_t)registers[REG_RIP]);

    if (module == module_at((uintptr_t)sample) ||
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
    const uint32_t steps = atomic_load_explicit(&stage.control->result.steps, memory_order_relaxed);
    const uint64_t now = sample(context);

    if (steps != watch.steps) {
        watch.steps = steps;
        watch.since = monotonic_now();
        watch.count = watch.repeats = 0;
        memset(watch.samples, 0, sizeof watch.samples);
        return false;
    }

    bool is_repeat = false;
    for (size_t i = 0; now && i < SAMPLES; i++)
        is_repeat |= watch.samples[i] == now;
    if (is_repeat && ++watch.repeats == REPEATS_OF_A_SPIN)
        return true;
    watch.samples[watch.count++ % SAMPLES] = now;
    return now && monotonic_now() - watch.since > LONGEST_TURN;
}

static void on_tick(int number, siginfo_t *info, void *context)
{
    const pid_t runner = atomic_load_explicit(&stage.control->result.runner, memory_order_relaxed);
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
            stage.control->result.has_spins = true;
            sample_quickly(true); /* for the next to run */
            scheduler_point(OP_SPIN, NULL);
        }
    }
    if (gettid() == runner && watch.count < QUICK_SAMPLES &&
        (watch.count || stage.control->request.has_spins || stage.control->result.has_spins))
        sample_quickly(true);
}

void spins_start(void)
{
    const struct timespec tick = {0, 1000000};
    timer_t timer;

    watch.steps = UINT32_MAX;
    (void)REAL(sigaction)(
        TICK_SIGNAL,
        &(struct sigaction){.sa_sigaction = on_tick, .sa_flags = SA_SIGINFO | SA_RESTART}, NULL);
    /* Unlike setitimer()'s, it ends at an exec. */
    if (create_timer(USER_TIME_CLOCK, &timer))
        (void)timer_settime(timer, 0, &(struct itimerspec){tick, tick}, NULL);
    if (stage.control->request.has_spins)
        sample_quickly(true);
}

/* No handler lets these restart. */
#define WRAP_UNINTERRUPTED(name, parameters, ...) \
    WRAPPER int name parameters                   \
    {                                             \
        if (scheduler_controls())                 \
            sample_quickly(false);                \
        return REAL(name)(__VA_ARGS__);           \
    }

/* clang-format off */
WRAP_UNINTERRUPTED(poll, (struct pollfd *fds, nfds_t nfds, int timeout), fds, nfds, timeout)
WRAP_UNINTERRUPTED(ppoll, (struct pollfd *fds, nfds_t nfds, const struct timespec *timeout,
                           const sigset_t *ss), fds, nfds, timeout, ss)
WRAP_UNINTERRUPTED(select, (int nfds, fd_set *readfds, fd_set *writefds, fd_set *exceptfds,
                            struct timeval *timeout), nfds, readfds, writefds, exceptfds, timeout)
WRAP_UNINTERRUPTED(epoll_wait, (int epfd, struct epoll_event *events, int maxevents, int timeout),
                   epfd, events, maxevents, timeout)
/* clang-format on */
