/*
 * The explorer's start. In a search the process stops here, before the program's own constructors,
 * and forks a run for each request. Those run without the checker, which only a report needs.
 */
#include "agent/explore/run.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/single_threaded.h>
#include <sys/wait.h>

#include "agent/check/crash.h"
#include "agent/check/emit.h"
#include "agent/check/faults.h"
#include "agent/check/fork.h"
#include "agent/check/tasks.h"
#include "agent/check/timers.h"
#include "agent/check/watch.h"
#include "agent/consumer.h"
#include "agent/explore/affinity.h"
#include "agent/explore/genuine.h"
#include "agent/explore/scheduler.h"
#include "agent/explore/spins.h"
#include "agent/explore/thread_table.h"
#include "agent/explore/trace.h"
#include "agent/glibc.h"
#include "agent/process.h"
#include "agent/signals.h"

const int64_t consumer_period = 0;

any_function_t *genuine_functions[REAL_COUNT];

static pid_t process_of_run(void)
{
    return atomic_load_explicit(&stage.control->result.process, memory_order_relaxed);
}

static bool map_control_block(uint64_t where)
{
    char path[64];

    (void)snprintf(path, sizeof path, "/proc/%u/fd/%u", (uint32_t)(where >> 32), (uint32_t)where);

    const int file = open(path, O_RDWR | O_CLOEXEC);
    if (file < 0)
        return false;
    stage.control = mmap(NULL, sizeof *stage.control, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    return stage.control != MAP_FAILED;
}

/* A run may exec, and a debugger may start it again. Any other process is a child of a run. */
static bool is_ours_to_run(void)
{
    if (process_of_run() == getpid())
        return true;
    if (stage.control->request.under_debugger)
        return !process_of_run() || kill(process_of_run(), 0) != 0;
    return !process_of_run() &&
           atomic_load_explicit(&stage.control->state, memory_order_relaxed) == WORKER_STARTING;
}

static void note_fork(void)
{
    stage.control->result.has_forked = true;
}

bool consumer_init(const uint64_t settings[SETTING_COUNT], const char *program, bool forked)
{
    if (forked || !map_control_block(settings[SETTING_CONTROL_BLOCK]))
        return false;
    if (!is_ours_to_run()) {
        note_fork();
        affinity_release();
        return false;
    }
    for (enum real_function which = 0; which < REAL_COUNT; which++)
        genuine_functions[which] = real_function(which);
    simulate_allocator();
    simulate_locks();
    simulate_waits();
    simulate_threads();
    simulate_kernel();
    if (stage.control->request.reports)
        findings_init(program);
    watch_init(0);
    return pthread_atfork(note_fork, NULL, NULL) == 0;
}

/* Returns only in a run. No fork handler runs, since none would in a replay. */
static void serve(void)
{
    _Atomic uint32_t *state = &stage.control->state;
    struct sigaction on_child;

    /* While it is ignored, the kernel throws away the statuses of the runs. */
    (void)GENUINE(sigaction)(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &on_child);
    for (;;) {
        /* These two pair with the two in host/worker.c. */
        atomic_store_explicit(state, WORKER_IDLE, memory_order_release);
        genuine_futex(state, FUTEX_WAKE, 1);
        while (atomic_load_explicit(state, memory_order_acquire) == WORKER_IDLE)
            genuine_futex(state, FUTEX_WAIT, WORKER_IDLE);

        const pid_t child = _Fork();
        if (child == 0) {
            (void)prctl(PR_SET_PDEATHSIG, SIGKILL);
            signals_after_fork();
            if (on_child.sa_handler != SIG_DFL)
                (void)GENUINE(sigaction)(SIGCHLD, &on_child, NULL);
            return;
        }
        if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &stage.control->result.status, 0)) < 0)
            GENUINE(_exit)(EXIT_FAILURE);
    }
}

/* So that no run has to. The program's allocator may come before the agent, as clang's ASan does.
 */
static void set_up_allocator(void)
{
    __typeof__(malloc) *allocate = (__typeof__(malloc) *)(uintptr_t)dlsym(RTLD_DEFAULT, "malloc");
    __typeof__(free) *release = (__typeof__(free) *)(uintptr_t)dlsym(RTLD_DEFAULT, "free");

    release(allocate(1));
}

/* The simulated calls cannot do without any of these. */
static bool knows_layouts(void)
{
    return glibc.mutex && glibc.rwlock && glibc.spinlock && glibc.once &&
           glibc.condvar_monotonic.mask && glibc.barrier_size.mask;
}

void events_start(void)
{
    const bool had_threads = !__libc_single_threaded;

    set_up_allocator();
    affinity_confine();
    if (!stage.control->request.reports && process_of_run() != getpid())
        serve();
    stage.control->result =
        (struct result){.process = getpid(), .should_be_deep = &syncscope_explore_runtime != NULL};
    if (had_threads)
        run_end(STOPS_FOR_FOREIGN_THREAD);
    if (!knows_layouts())
        run_end(STOPS_FOR_LAYOUT);
    if (stage.control->request.reports && threads_start(judge_exit))
        crash_start();
    scheduler_start();
    cast_start();
    spins_start();
}

/* A child of fork runs free. */
void events_restart(void)
{
    this_actor = NULL;
    if (stage.control)
        affinity_release();
    checker_after_fork();
}

void consumer_report(enum report_reason reason)
{
    if ((reason == REPORT_EXIT || reason == REPORT_CRASH) && process_of_run() == getpid())
        story_send();
}

/* Whether something that we do not control could still end a wait. */
static enum ending judge_hang(void)
{
    if (tasks_number(stage.alive_count + (stage.alive[0]->number != 0) + this_actor->ended -
                     (this_actor->ended && this_actor->number == 0)) == ANSWER_NO)
        return STOPS_FOR_FOREIGN_THREAD;
    if (timers_pending_signals(false) || (cast_has_signalled() && program_has_handler(false)))
        return STOPS_FOR_SIGNAL;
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

void run_end(enum ending ending)
{
    guard_is_held = true;
    stage.control->result.ending = ending = ending == ENDS_HUNG ? judge_hang() : ending;
    if (stage.control->request.reports)
        (void)fflush_unlocked(stdout);
    story_send();
    if (stage.control->request.reports && ending == ENDS_HUNG)
        watch_certain_hang();
    if (stage.control->request.reports && ending == ENDS_ENDLESS)
        report_endless();
    if (stage.control->request.under_debugger)
        (void)raise(SIGTRAP);
    GENUINE(_exit)(EXIT_FAILURE);
    __builtin_unreachable();
}
