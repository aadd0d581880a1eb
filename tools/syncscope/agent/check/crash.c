/* The handler that reports a crash, and the alternate stack that it runs on. */
#include "agent/check/crash.h"

#include "agent/check/emit.h"
#include "agent/consumer.h"
#include "agent/real.h"
#include "agent/signals.h"

/*
 * It is large because the program's own SA_ONSTACK handlers use it too. Untouched pages are free.
 */
enum {
    SIGNAL_STACK_SIZE = 256 << 10
};

static void report_crash(struct checked_thread *thread, int number)
{
    const struct stack *stack = stack_capture(0);
    struct finding_builder finding;

    if (!thread->has_misused &&
        finding_open(&finding, NOTE_CRASH, (uint32_t)number, key_of_stacks(stack, NULL))) {
        finding_add_thread(&finding, thread, NULL);
        finding_add_event(&finding, EVENT_CRASHES, NULL, (struct lock_mode){0}, stack,
                          (struct thread_identity){0});
        finding_send(&finding);
    }
    consumer_report(REPORT_CRASH);
}

/*
 * The signal is blocked until this handler returns. So the one that is raised here arrives in the
 * context that crashed, and a core file shows that.
 */
static void on_crash(int number, siginfo_t *info, void *context)
{
    const bool is_from_outside = info->si_code == SI_USER && info->si_pid != getpid();
    struct guard guard;

    (void)context;
    if (!is_from_outside && guard_enter(&guard)) {
        if (this_thread)
            report_crash(this_thread, number);
        guard_leave(&guard);
    }
    (void)REAL(sigaction)(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    (void)raise(number);
}

void crash_start(void)
{
    signals_catch_crashes(on_crash);
}

static bool uses_stack(const void *stack)
{
    stack_t present;

    return sigaltstack(NULL, &present) == 0 &&
           (present.ss_flags & SS_DISABLE ? NULL : present.ss_sp) == stack;
}

void signal_stack_install(void **stack)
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

void signal_stack_remove(void *stack)
{
    if (stack && uses_stack(stack))
        (void)sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
}
