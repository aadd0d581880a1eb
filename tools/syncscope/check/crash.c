#include "check/crash.h"

#include <sys/time.h>

#include "agent/consumer.h"
#include "agent/real.h"
#include "check/dossier.h"

/* The program's own SA_ONSTACK handlers use it too. Pages that are not touched cost nothing. */
enum {
    SIGNAL_STACK_SIZE = 256 << 10
};

static _Atomic bool started;

static bool means_crash(int number)
{
    return number == SIGSEGV || number == SIGBUS || number == SIGFPE || number == SIGILL ||
           number == SIGABRT || number == SIGTRAP;
}

static void report_crash(struct checked_thread *thread, int number)
{
    const struct stack *stack = stack_capture(0);
    struct dossier dossier;

    if (!thread->has_misused &&
        dossier_open(&dossier, NOTE_CRASH, (uint32_t)number, key_of_stacks(stack, NULL))) {
        dossier_thread(&dossier, thread, NULL);
        dossier_deed(&dossier, VERB_CRASHES, NULL, (struct grip){0}, stack, (struct who){0});
        dossier_send(&dossier);
    }
    consumer_report(ON_FAREWELL);
}

/* The signal is blocked until we return, so the core shows the place where it first came. */
static void on_crash(int number)
{
    struct guard guard;

    if (guard_enter(&guard)) {
        if (this_thread)
            report_crash(this_thread, number);
        guard_leave(&guard);
    }
    (void)REAL(sigaction)(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    (void)raise(number);
}

static void stand_in_for_default(int number)
{
    struct sigaction action;

    if (!atomic_load_explicit(&started, memory_order_relaxed) || !means_crash(number) ||
        REAL(sigaction)(number, NULL, &action) != 0 || action.sa_handler != SIG_DFL)
        return;
    action = (struct sigaction){.sa_handler = on_crash, .sa_flags = SA_ONSTACK};
    sigfillset(&action.sa_mask);
    (void)REAL(sigaction)(number, &action, NULL);
}

void crash_start(void)
{
    atomic_store_explicit(&started, true, memory_order_relaxed);
    for (int number = 1; number < NSIG; number++)
        stand_in_for_default(number);
}

WRAPPER int sigaction(int sig, const struct sigaction *act, struct sigaction *oact)
{
    const int result = REAL(sigaction)(sig, act, oact);

    if (result == 0 && oact && oact->sa_handler == on_crash)
        *oact = (struct sigaction){.sa_handler = SIG_DFL};
    if (result == 0 && act)
        stand_in_for_default(sig);
    return result;
}

WRAPPER sighandler_t signal(int sig, sighandler_t handler)
{
    const sighandler_t old = REAL(signal)(sig, handler);

    if (old != SIG_ERR)
        stand_in_for_default(sig);
    return old == on_crash ? SIG_DFL : old;
}

/* glibc refuses the two numbers that it uses itself, and a handler of our own does not count. */
static bool is_handled(int number, bool and_interrupts)
{
    struct sigaction action;

    return REAL(sigaction)(number, NULL, &action) == 0 && action.sa_handler != SIG_DFL &&
           action.sa_handler != SIG_IGN && !(and_interrupts && (action.sa_flags & SA_RESTART)) &&
           module_at((uintptr_t)action.sa_handler) != module_at((uintptr_t)is_handled);
}

bool program_has_handler(bool that_interrupts)
{
    for (int number = 1; number < NSIG; number++) {
        if (!means_crash(number) && number != SIGPIPE && number != SIGSYS &&
            is_handled(number, that_interrupts))
            return true;
    }
    return false;
}

bool program_awaits_alarm(void)
{
    struct itimerval timer;

    return is_handled(SIGALRM, false) && getitimer(ITIMER_REAL, &timer) == 0 &&
           timerisset(&timer.it_value);
}

static bool uses_stack(const void *stack)
{
    stack_t present;

    return sigaltstack(NULL, &present) == 0 &&
           (present.ss_flags & SS_DISABLE ? NULL : present.ss_sp) == stack;
}

void crash_enter_stack(void **stack)
{
    if (!uses_stack(NULL))
        return;
    if (!*stack) {
        void *pages = mmap(NULL, SIGNAL_STACK_SIZE, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);

        if (pages == MAP_FAILED)
            return;
        *stack = pages;
    }
    (void)sigaltstack(&(stack_t){.ss_sp = *stack, .ss_size = SIGNAL_STACK_SIZE}, NULL);
}

void crash_leave_stack(void *stack)
{
    if (stack && uses_stack(stack))
        (void)sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
}
