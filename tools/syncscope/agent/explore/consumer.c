/*
 * The explorer as a consumer (see agent/consumer.h): starts a run, and follows it across fork.
 *
 * The runs of a search are forked by the fork server, and have the checker switched off. A schedule
 * that fails is run again in a fresh process, with the checker on, to explain it.
 */
#include "agent/consumer.h"

#include <sys/single_threaded.h>

#include "agent/check/checker.h"
#include "agent/check/emit.h"
#include "agent/check/watchdog.h"
#include "agent/explore/ending.h"
#include "agent/explore/fork_server.h"
#include "agent/explore/instrumented_code.h"
#include "agent/explore/scheduler.h"
#include "agent/explore/sim_affinity.h"
#include "agent/explore/sim_heap.h"
#include "agent/explore/simulated.h"
#include "agent/explore/spins.h"
#include "agent/explore/state_hash.h"
#include "agent/explore/trace.h"
#include "agent/glibc.h"
#include "agent/process.h"
#include "agent/real.h"

/* The scheduler sees a hang for itself, so there is no collector thread. */
const int64_t consumer_period = 0;

/*
 * A run may exec, and a debugger may restart it. Any other process that loads the agent after the
 * first is a child of a run, and is not controlled.
 */
static bool is_ours_to_run(void)
{
    if (run_process() == getpid())
        return true;
    if (control_block->request.under_debugger)
        return !run_process() || kill(run_process(), 0) != 0;
    return !run_process() &&
           atomic_load_explicit(&control_block->state, memory_order_relaxed) == WORKER_STARTING;
}

static void note_fork(void)
{
    control_block->result.has_forked = true;
}

bool consumer_init(const uint64_t settings[SETTING_COUNT], const char *program, bool forked)
{
    if (forked || !control_block_map(settings[SETTING_CONTROL_BLOCK]))
        return false;
    if (!is_ours_to_run()) {
        note_fork();
        affinity_release();
        return false;
    }
    if (control_block->request.reports)
        findings_init(program);
    watchdog_init(0);
    return pthread_atfork(note_fork, NULL, NULL) == 0;
}

/*
 * Initializes malloc once, so that each run need not. The functions are looked up globally, because
 * the program's allocator may come before the agent in the search order, as clang's ASan does.
 */
static void set_up_allocator(void)
{
    __typeof__(malloc) *allocate = (__typeof__(malloc) *)(uintptr_t)dlsym(RTLD_DEFAULT, "malloc");
    __typeof__(free) *release = (__typeof__(free) *)(uintptr_t)dlsym(RTLD_DEFAULT, "free");

    release(allocate(1));
}

/* The simulated calls read the state of these objects, and cannot work if glibc's differ. */
static bool knows_layouts(void)
{
    return glibc.mutex && glibc.rwlock && glibc.spinlock && glibc.once &&
           glibc.condvar_monotonic.mask && glibc.barrier_size.mask;
}

void events_start(void)
{
    const bool had_threads = !__libc_single_threaded;

    set_up_allocator();
    heap_init();
    state_hash_init();
    if (&syncscope_explore_runtime != NULL)
        instrumented_scan();
    affinity_confine();
    if (!control_block->request.reports && run_process() != getpid())
        fork_server_serve();
    control_block->result =
        (struct result){.process = getpid(), .links_runtime = &syncscope_explore_runtime != NULL};
    if (had_threads)
        end_run(STOPS_FOR_FOREIGN_THREAD);
    if (!knows_layouts())
        end_run(STOPS_FOR_LAYOUT);
    if (control_block->request.reports)
        checker_start();
    scheduler_start();
    spins_start();
}

/* A child of fork is not controlled. */
void events_restart(void)
{
    current_thread = NULL;
    affinity_release();
    checker_after_fork();
}

void consumer_report(enum report_reason reason)
{
    if ((reason == REPORT_EXIT || reason == REPORT_CRASH) && run_process() == getpid())
        trace_send();
}

/* In an exhaustive search, the other threads run as far as they can before the process ends. */
static __attribute__((destructor)) void before_exit(void)
{
    scheduler_point_at_exit();
}

void simulated__exit(int status)
{
    scheduler_point_at_exit();
    REAL(_exit)(status);
    __builtin_unreachable();
}
