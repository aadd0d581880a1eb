/* The simulated calls that send signals and wait for them. */
#include "agent/explore/descriptors.h"
#include "agent/explore/ending.h"
#include "agent/explore/footprint.h"
#include "agent/explore/scheduler.h"
#include "agent/explore/signal_delivery.h"
#include "agent/explore/spins.h"
#include "agent/real.h"
#include "agent/wrap/wait.h"

/* A schedule of version 1 has no steps for these calls. */
static bool signals_are_simulated(void)
{
    return thread_is_controlled() && !run_is_of_version_1();
}

/* Returns whether the signal is for the simulation, and if so takes the step before it is sent. */
static bool begin_sending(pid_t process, int number)
{
    if (!thread_is_controlled() || process != getpid() || process != run_process() || number <= 0 ||
        number >= NSIG)
        return false;
    if (run_is_of_version_1()) {
        ending_note_signal_sent();
        return false;
    }
    scheduler_point_in_kernel(OP_WAKE, NULL);
    return true;
}

/* `target` is NULL for the whole process. */
static bool send_to(struct explored_thread *target, int number, int code, union sigval value)
{
    siginfo_t info = {.si_signo = number, .si_code = code};

    info.si_pid = getpid();
    info.si_uid = getuid();
    info.si_value = value;
    return signals_send(target, &info);
}

/* Here it is NULL if the scheduler does not know the thread. */
static bool send_to_thread(struct explored_thread *target, int number, int code, union sigval value)
{
    return target && send_to(target, number, code, value);
}

WRAPPER int kill(pid_t pid, int sig)
{
    return begin_sending(pid, sig) && send_to(NULL, sig, SI_USER, (union sigval){0})
               ? 0
               : REAL(kill)(pid, sig);
}

WRAPPER int sigqueue(pid_t pid, int sig, const union sigval val)
{
    return begin_sending(pid, sig) && send_to(NULL, sig, SI_QUEUE, val)
               ? 0
               : REAL(sigqueue)(pid, sig, val);
}

WRAPPER int pthread_kill(pthread_t threadid, int signo)
{
    return begin_sending(getpid(), signo) && send_to_thread(thread_table_find_handle(threadid),
                                                            signo, SI_TKILL, (union sigval){0})
               ? 0
               : REAL(pthread_kill)(threadid, signo);
}

WRAPPER int pthread_sigqueue(pthread_t threadid, int signo, const union sigval value)
{
    return begin_sending(getpid(), signo) &&
                   send_to_thread(thread_table_find_handle(threadid), signo, SI_QUEUE, value)
               ? 0
               : REAL(pthread_sigqueue)(threadid, signo, value);
}

WRAPPER int tgkill(pid_t tgid, pid_t tid, int signal)
{
    return begin_sending(tgid, signal) && send_to_thread(thread_table_find_kernel_id(tid), signal,
                                                         SI_TKILL, (union sigval){0})
               ? 0
               : REAL(tgkill)(tgid, tid, signal);
}

static bool another_was_sent(const volatile void *count)
{
    return *(const volatile uint32_t *)count != signals_sent;
}

static bool may_come_from_child(const volatile void *unused)
{
    (void)unused;
    return run_has_other_process();
}

/* Blocks until any signal is sent. Returns 0, ETIMEDOUT, or EINTR if a handler has run. */
static int await_signal(int64_t deadline)
{
    const uint32_t count = signals_sent;
    struct wait_condition condition = {&count,
                                       another_was_sent,
                                       deadline,
                                       .cancellable = true,
                                       .never_restarts = true,
                                       .depends_on = STATE_OF_KERNEL,
                                       .is_open_to_others = may_come_from_child};
    struct wait wait = {.object = {.address = &signals_sent, .kind = KIND_SIGNAL},
                        .timed = deadline != NO_DEADLINE};

    REAL(pthread_testcancel)();
    wait_begins(&wait);
    return wait_ends(&wait, CANCELLABLE(&wait, error_of_wake(scheduler_block(&condition))));
}

static int take_signal(const sigset_t *wanted, siginfo_t *info, int64_t deadline)
{
    const int saved_errno = errno;

    for (;;) {
        const int number = REAL(sigtimedwait)(wanted, info, &(struct timespec){0});

        if (number > 0) {
            signals_note_taken();
            errno = saved_errno;
            return number;
        }
        if (errno != EAGAIN || virtual_now >= deadline)
            return -1;
        if (await_signal(deadline) == EINTR)
            return (int)syscall_failure(EINTR);
    }
}

WRAPPER int sigtimedwait(const sigset_t *set, siginfo_t *info, const struct timespec *timeout)
{
    sigset_t old_mask;
    int64_t deadline;

    if (!signals_are_simulated() || !deadline_after(timeout, &deadline))
        return REAL(sigtimedwait)(set, info, timeout);

    sigset_t wanted = *set;
    (void)sigdelset(&wanted, TICK_SIGNAL);
    scheduler_point_in_kernel(OP_WAIT, NULL);
    signals_begin_wait(&wanted, signal_bits(&wanted), &old_mask);

    const int number = take_signal(&wanted, info, deadline);
    signals_end_wait(&old_mask);
    return number;
}

WRAPPER int sigwaitinfo(const sigset_t *set, siginfo_t *info)
{
    return sigtimedwait(set, info, NULL);
}

WRAPPER int sigwait(const sigset_t *set, int *sig)
{
    const int number = (int)TEMP_FAILURE_RETRY(sigtimedwait(set, NULL, NULL));

    if (number < 0)
        return errno;
    *sig = number;
    return 0;
}

WRAPPER int sigsuspend(const sigset_t *set)
{
    sigset_t old_mask;

    if (!signals_are_simulated())
        return REAL(sigsuspend)(set);
    scheduler_point_in_kernel(OP_WAIT, NULL);
    signals_begin_wait(set, ~signal_bits(set), &old_mask);
    while (!signals_deliver_unmasked(set) && await_signal(NO_DEADLINE) != EINTR) {
    }
    signals_end_wait(&old_mask);
    return (int)syscall_failure(EINTR);
}

WRAPPER int pause(void)
{
    sigset_t mask;

    (void)REAL(pthread_sigmask)(SIG_SETMASK, NULL, &mask);
    return sigsuspend(&mask);
}

WRAPPER int pthread_sigmask(int how, const sigset_t *newmask, sigset_t *oldmask)
{
    if (newmask)
        scheduler_point_for_signals();
    return REAL(pthread_sigmask)(how, newmask, oldmask);
}

WRAPPER int sigprocmask(int how, const sigset_t *set, sigset_t *oset)
{
    if (set)
        scheduler_point_for_signals();
    return REAL(sigprocmask)(how, set, oset);
}

WRAPPER int signalfd(int fd, const sigset_t *mask, int flags)
{
    sigset_t wanted = *mask;

    if (!signals_are_simulated())
        return REAL(signalfd)(fd, mask, flags);
    (void)sigdelset(&wanted, TICK_SIGNAL);

    const int descriptor = REAL(signalfd)(fd, &wanted, flags);
    if (descriptor >= 0) {
        descriptor_add(descriptor);
        ending_note_signal_descriptor(signal_bits(&wanted));
    }
    return descriptor;
}
