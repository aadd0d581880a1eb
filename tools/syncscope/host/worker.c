#include "host/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/launch.h"
#include "model/status.h"
#include "support/system.h"

#define WATCH_PERIOD (100 * MILLISECOND)
#define LONGEST_SYSTEM_CALL (2 * SECOND)
#define LONGEST_STEP (30 * SECOND)

cpu_set_t allowed_processors(void)
{
    cpu_set_t allowed;

    CPU_ZERO(&allowed);
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        CPU_SET(0, &allowed);
    return allowed;
}

/* Our own, as far as they go. A schedule may have been saved on a larger machine. */
static cpu_set_t choose_processors(int first, uint32_t count)
{
    const cpu_set_t allowed = allowed_processors();
    cpu_set_t chosen;

    CPU_ZERO(&chosen);
    CPU_SET((size_t)first, &chosen);
    for (size_t cpu = 0; (uint32_t)CPU_COUNT(&chosen) < count; cpu++) {
        if (cpu >= CPU_SETSIZE || CPU_ISSET(cpu, &allowed))
            CPU_SET(cpu % CPU_SETSIZE, &chosen);
    }
    return chosen;
}

void worker_open(struct worker *worker, int cpu, struct conditions conditions)
{
    *worker = (struct worker){.control_file = memfd_create("syncscope", MFD_CLOEXEC), .cpu = cpu};
    if (worker->control_file < 0 || ftruncate(worker->control_file, sizeof *worker->control) != 0 ||
        (worker->control = mmap(NULL, sizeof *worker->control, PROT_READ | PROT_WRITE, MAP_SHARED,
                                worker->control_file, 0)) == MAP_FAILED)
        die(EXIT_SYNCSCOPE_FAILED, "cannot make memory to share with the program: %s",
            strerror(errno));
    worker->control->conditions = conditions;
    worker->control->processor = (uint32_t)cpu;
    worker->control->shown_processors = choose_processors(cpu, conditions.processors);
}

/* A switch costs ten times as much if it has to wake another processor. */
void worker_join_cpu(const struct worker *worker)
{
    cpu_set_t one;

    CPU_ZERO(&one);
    CPU_SET((size_t)worker->cpu, &one);
    (void)sched_setaffinity(0, sizeof one, &one);
}

/* Addresses are kept the same in every run, where that is allowed, since programs hash them. */
static void prepare_run(const void *worker)
{
    const struct control_block *control = ((const struct worker *)worker)->control;

    /* For the libraries' constructors. The agent then keeps the program on one. */
    (void)sched_setaffinity(0, sizeof(cpu_set_t), &control->shown_processors);
    (void)personality(ADDR_NO_RANDOMIZE);
    (void)prctl(PR_SET_PDEATHSIG, SIGKILL);
    (void)setenv("LD_BIND_NOW", "1", false);           /* once, and not in every run */
    extend_variable("ASAN_OPTIONS", "detect_leaks=0"); /* that stops the world by its own means */
    if (control->request.under_debugger)
        return;
    (void)setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    (void)dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
}

static void prepare_quiet_run(const void *worker)
{
    const int nothing = open("/dev/null", O_WRONLY | O_CLOEXEC);

    prepare_run(worker);
    (void)setpgid(0, 0);
    (void)dup2(nothing, STDOUT_FILENO);
    (void)dup2(nothing, STDERR_FILENO);
}

static void note_start(struct worker *worker)
{
    worker->last_steps = 0;
    worker->last_progress = worker->last_running = now_ns();
}

void worker_start(struct worker *worker, char **command, uint64_t settings[SETTING_COUNT],
                  bool is_quiet)
{
    settings[SETTING_CONTROL_BLOCK] = (uint64_t)getpid() << 32 | (uint32_t)worker->control_file;
    worker->process = launch_child(&(struct child){
        command, "syncscope-explore-agent.so", settings, worker->control->request.under_debugger,
        is_quiet ? prepare_quiet_run : prepare_run, worker});
    note_start(worker);
}

/* Returns whether it is idle. */
static bool await_idle(struct worker *worker)
{
    /* Pairs with the release in serve(). */
    const uint32_t state = atomic_load_explicit(&worker->control->state, memory_order_acquire);

    if (state != WORKER_IDLE)
        (void)syscall(SYS_futex, &worker->control->state, FUTEX_WAIT, state,
                      &(struct timespec){0, WATCH_PERIOD});
    return atomic_load_explicit(&worker->control->state, memory_order_acquire) == WORKER_IDLE;
}

void worker_await_ready(struct worker *worker, const char *name)
{
    while (!await_idle(worker)) {
        if (waitpid(worker->process, NULL, WNOHANG) != 0)
            die(EXIT_SYNCSCOPE_FAILED,
                "could not attach: %s ended without loading the agent. Does it run by itself?",
                name);
    }
}

/* -1 if it runs. */
static long system_call_of(pid_t process, pid_t thread)
{
    char text[64];

    (void)snprintf(text, sizeof text, "/proc/%d/task/%d/syscall", process, thread);

    FILE *file = fopen(text, "re");
    const bool known = file && fgets(text, sizeof text, file) && *text != 'r';
    if (file)
        (void)fclose(file);
    return known ? strtol(text, NULL, 10) : -1;
}

void worker_watch(struct worker *worker)
{
    struct result *result = &worker->control->result;
    const uint32_t steps = atomic_load_explicit(&result->steps, memory_order_relaxed);
    const pid_t process = atomic_load_explicit(&result->process, memory_order_relaxed);
    const int64_t now = now_ns();

    if (steps != worker->last_steps || process <= 0) {
        worker->last_steps = steps;
        worker->last_progress = worker->last_running = now;
        return;
    }

    /* Our own timer can take a thread out of its call for a moment. */
    const pid_t runner = atomic_load_explicit(&result->runner, memory_order_relaxed);
    for (int look = 0; look < 8 && (worker->system_call = system_call_of(process, runner)) < 0;)
        look++;
    if (worker->system_call < 0)
        worker->last_running = now;
    if (now - worker->last_running > LONGEST_SYSTEM_CALL ||
        now - worker->last_progress > LONGEST_STEP) {
        result->ending = worker->system_call < 0 ? STOPS_FOR_TIME : STOPS_FOR_SYSTEM_CALL;
        /* A run that reports gets one chance to say where it is. */
        (void)tgkill(process, runner,
                     worker->control->request.reports && !worker->is_aborted ? SIGABRT : SIGKILL);
        worker->is_aborted = true;
    }
}

void worker_run(struct worker *worker, struct request request)
{
    request.plan_count = request.seed ? 0 : worker->control->request.plan_count;
    worker->control->request = request;
    worker->control->result = (struct result){0};
    note_start(worker);
    /* Pairs with the acquire in serve(). */
    atomic_store_explicit(&worker->control->state, WORKER_BUSY, memory_order_release);
    (void)syscall(SYS_futex, &worker->control->state, FUTEX_WAKE, 1);
    while (!await_idle(worker)) {
        if (waitpid(worker->process, NULL, WNOHANG) != 0)
            die(EXIT_SYNCSCOPE_FAILED, "the process that forks the runs could not, or was killed");
        worker_watch(worker);
    }
    /* The program can write over the board. */
    struct result *result = &worker->control->result;
    result->taken_count %= MAX_DEVIATIONS + 1;
    result->ending %= ENDING_COUNT;
}

static int by_thread_and_point(const void *left, const void *right)
{
    const struct deviation *a = left;
    const struct deviation *b = right;

    if (a->thread != b->thread)
        return a->thread < b->thread ? -1 : 1;
    return (a->point > b->point) - (a->point < b->point);
}

void worker_set_plan(struct worker *worker, const struct deviation *deviations, uint32_t count)
{
    memmove(worker->control->plan, deviations, count * sizeof *deviations);
    qsort(worker->control->plan, count, sizeof *deviations, by_thread_and_point);
    worker->control->request.plan_count = count;
}

/* A quiet one has a group of its own, for what its runs have left behind. */
void worker_close(struct worker *worker)
{
    if (worker->process > 0) {
        (void)kill(-worker->process, SIGKILL);
        (void)waitpid(worker->process, NULL, 0);
    }
    (void)munmap(worker->control, sizeof *worker->control);
    close(worker->control_file);
}
