/* Starts a program under the explorer's agent, and requests runs through its control block. */
#include "host/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/spawn.h"
#include "model/status.h"
#include "support/system.h"

#define WATCHDOG_PERIOD (100 * MILLISECOND)

cpu_set_t allowed_processors(void)
{
    cpu_set_t allowed;

    CPU_ZERO(&allowed);
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        CPU_SET(0, &allowed);
    return allowed;
}

int current_processor(void)
{
    const int cpu = sched_getcpu();

    return cpu < 0 ? 0 : cpu;
}

/*
 * The `count` processors that the program is told it may use. They are the command's own, and then
 * any others if those are too few: the schedule may have been saved on a larger machine.
 */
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

/* Waking a thread on another processor costs ten times as much as switching to one on the same. */
void worker_pin_thread(const struct worker *worker)
{
    cpu_set_t one;

    CPU_ZERO(&one);
    CPU_SET((size_t)worker->cpu, &one);
    (void)sched_setaffinity(0, sizeof one, &one);
}

/* Runs in the child, before exec. */
static void prepare_run(const void *worker)
{
    const struct control_block *control = ((const struct worker *)worker)->control;

    /* Libraries' constructors see this set. The agent then pins the program to one processor. */
    (void)sched_setaffinity(0, sizeof(cpu_set_t), &control->shown_processors);
    /* Programs hash addresses, so a schedule repeats only if the addresses do. */
    (void)personality(ADDR_NO_RANDOMIZE);
    (void)prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* Bind symbols once in the fork server, and not again in every run. */
    (void)setenv("LD_BIND_NOW", "1", false);
    /* LeakSanitizer stops the threads by its own means, which the scheduler does not control. */
    append_to_variable("ASAN_OPTIONS", "detect_leaks=0");
    if (control->request.under_debugger)
        return;
    (void)setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    (void)dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
}

static void prepare_server(const void *worker)
{
    const int nothing = open("/dev/null", O_WRONLY | O_CLOEXEC);

    prepare_run(worker);
    (void)setpgid(0, 0); /* so that worker_close() can kill whatever the runs leave behind */
    (void)dup2(nothing, STDOUT_FILENO);
    (void)dup2(nothing, STDERR_FILENO);
}

static pid_t start(struct worker *worker, char **command, uint64_t settings[SETTING_COUNT],
                   void (*prepare)(const void *worker))
{
    settings[SETTING_MEMORY_LIMIT] = SIZE_MAX;
    settings[SETTING_CONTROL_BLOCK] = (uint64_t)getpid() << 32 | (uint32_t)worker->control_file;
    return spawn(&(struct spawn_options){command, "syncscope-explore-agent.so", settings,
                                         worker->control->request.under_debugger, prepare, worker});
}

pid_t worker_start_replay(struct worker *worker, char **command, uint64_t settings[SETTING_COUNT])
{
    const pid_t process = start(worker, command, settings, prepare_run);

    watchdog_reset(&worker->watchdog);
    return process;
}

/* Waits at most WATCHDOG_PERIOD for the fork server to be idle, and returns whether it is. */
static bool await_idle(struct worker *worker)
{
    /* Pairs with the release of WORKER_IDLE in agent/explore/fork_server.c. */
    const uint32_t state = atomic_load_explicit(&worker->control->state, memory_order_acquire);

    if (state != WORKER_IDLE)
        (void)syscall(SYS_futex, &worker->control->state, FUTEX_WAIT, state,
                      &(struct timespec){0, WATCHDOG_PERIOD});
    return atomic_load_explicit(&worker->control->state, memory_order_acquire) == WORKER_IDLE;
}

void worker_start_server(struct worker *worker, char **command)
{
    uint64_t settings[SETTING_COUNT] = {0};

    worker->server = start(worker, command, settings, prepare_server);
    while (!await_idle(worker)) {
        if (waitpid(worker->server, NULL, WNOHANG) != 0)
            die(EXIT_SYNCSCOPE_FAILED,
                "could not attach: %s ended without loading the agent. Does it run by itself?",
                command[0]);
    }
}

void worker_run(struct worker *worker, struct request request)
{
    request.plan_count = worker->control->request.plan_count;
    worker->control->request = request;
    worker->control->result = (struct result){0};
    watchdog_reset(&worker->watchdog);
    /* Pairs with the acquire of the state in agent/explore/fork_server.c. */
    atomic_store_explicit(&worker->control->state, WORKER_BUSY, memory_order_release);
    (void)syscall(SYS_futex, &worker->control->state, FUTEX_WAKE, 1);
    while (!await_idle(worker)) {
        if (waitpid(worker->server, NULL, WNOHANG) != 0)
            die(EXIT_SYNCSCOPE_FAILED, "the process that forks the runs could not, or was killed");
        watchdog_poll(&worker->watchdog, worker->control);
    }
    /* The program can write over the control block, so bring these two into range. */
    struct result *result = &worker->control->result;
    result->taken_count %= MAX_DEVIATIONS + 1;
    result->ending %= ENDING_COUNT;
    if (worker->passes && WIFEXITED(result->status) && worker->passes[WEXITSTATUS(result->status)])
        result->status = 0;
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
    if (count > 0)
        memmove(worker->control->plan, deviations, count * sizeof *deviations);
    qsort(worker->control->plan, count, sizeof *deviations, by_thread_and_point);
    worker->control->request.plan_count = count;
}

void worker_close(struct worker *worker)
{
    if (worker->server > 0) {
        (void)kill(-worker->server, SIGKILL);
        (void)waitpid(worker->server, NULL, 0);
    }
    (void)munmap(worker->control, sizeof *worker->control);
    close(worker->control_file);
}
