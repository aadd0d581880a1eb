/* Usage: transparent [CASE]. Without a case, lists them. */
#include "transcript.h"

#include <fcntl.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum {
    TIMEOUT_SECONDS = 20,
    PAGE = 4096,
};

struct objects *at;
static _Thread_local struct worker *self;
static const struct call leave = {"leave", NULL};

void note(const char *format, ...)
{
    char *log = self ? self->log : NULL;
    va_list arguments;

    va_start(arguments, format);
    if (log)
        (void)vsnprintf(log + strlen(log), sizeof self->log - strlen(log), format, arguments);
    else
        (void)vprintf(format, arguments);
    va_end(arguments);
}

long show(const char *name, long result)
{
    const char *error = errno == SENTINEL ? "kept" : strerrorname_np(errno);

    note("%s%s = %ld, errno %s\n", self ? "    " : "", name, result, error ? error : "0");
    return result;
}

long run(const struct call *call)
{
    errno = SENTINEL;
    return show(call->name, call->make());
}

static void *map_shared(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    if (memory == MAP_FAILED)
        die(EXIT_FAILURE, "mmap: %s", strerror(errno));
    return memory;
}

/* It must really sleep: the kernel spins on a PI futex for as long as the owner is running. */
void nap(void)
{
    syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &(struct timespec){0, 20 * MICROSECOND}, NULL);
}

static void on_unwind(void *unused)
{
    (void)unused;
    note("    %s unwound\n", self->call->name);
    self->unwound = true;
}

static void *run_worker(void *worker)
{
    self = worker;
    self->tid = gettid();
    pthread_cleanup_push(on_unwind, NULL);
    for (const struct call *call; (call = self->call) != &leave;) {
        if (call) {
            run(call);
            self->call = NULL;
        } else {
            nap();
        }
    }
    pthread_cleanup_pop(0);
    return NULL;
}

struct worker *new_thread(const pthread_attr_t *attributes)
{
    struct worker *worker = map_shared(sizeof *worker);

    if (SHOW(pthread_create(&worker->thread, attributes, run_worker, worker)) != 0)
        die(EXIT_FAILURE, "cannot start a thread");
    while (!worker->tid)
        nap();
    return worker;
}

struct worker *new_process(void)
{
    struct worker *worker = map_shared(sizeof *worker);
    const pid_t child = start_child();

    if (child == 0) {
        run_worker(worker);
        _exit(0);
    }
    worker->child = child;
    worker->tid = child;
    return worker;
}

/* The futex address distinguishes the program's wait from a wait on one of the agent's locks. */
static bool is_blocked(pid_t tid)
{
    char path[64], text[64] = "", *rest;

    (void)snprintf(path, sizeof path, "/proc/%d/syscall", tid);
    const int file = open(path, O_RDONLY);
    if (file < 0)
        return false;
    const bool in_futex =
        read(file, text, sizeof text - 1) > 0 && strtol(text, &rest, 10) == SYS_futex;
    close(file);
    const uintptr_t address = in_futex ? strtoul(rest, NULL, 16) : 0;
    return in_futex && (address - (uintptr_t)at < sizeof *at || address - at->other_page < PAGE);
}

void begin(struct worker *worker, const struct call *call)
{
    worker->call = call;
}

void await_blocked(struct worker *worker)
{
    for (const struct call *call; (call = worker->call) && !worker->unwound; nap()) {
        if (is_blocked(worker->tid)) {
            note("    %s blocks\n", call->name);
            return;
        }
    }
    collect(worker);
}

void collect(struct worker *worker)
{
    while (worker->call && !worker->unwound)
        nap();
    note("%s", worker->log);
    worker->log[0] = '\0';
}

void block_in(struct worker *worker, const struct call *call)
{
    begin(worker, call);
    await_blocked(worker);
}

void call_on(struct worker *worker, const struct call *call)
{
    begin(worker, call);
    collect(worker);
}

void end_worker(struct worker *worker)
{
    void *result = &result;

    if (!worker->unwound)
        begin(worker, &leave);
    if (worker->child) {
        reap(worker->child);
    } else {
        SHOW(pthread_join(worker->thread, &result));
        note("%sthread gave %ld\n", worker->log, result == &result ? -2 : (long)result);
    }
    munmap(worker, sizeof *worker);
}

void await_sleep(pid_t tid)
{
    while (!is_blocked(tid))
        nap();
}

void await_gone(pid_t tid)
{
    while (tgkill(getpid(), tid, 0) == 0)
        nap();
}

void reap(pid_t child)
{
    int status = -1;

    waitpid(child, &status, 0);
    note("child's status %#x\n", status);
}

void handle(int number, void (*handler)(int), int flags)
{
    sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
}

void show_mask(void)
{
    uint64_t mask = 0;

    /* The raw system call also shows the signals that glibc reserves for itself. */
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &mask, sizeof mask);
    note("signal mask %#llx\n", (unsigned long long)mask);
}

static void set_deadline(clockid_t clock, int64_t delay)
{
    const int64_t end = clock_ns(clock) + delay;

    at->clock = clock;
    at->deadline = (struct timespec){end / SECOND, end % SECOND};
}

void each_deadline(const struct call *call, const struct call *undo)
{
    static const struct {
        const char *name;
        clockid_t clock;
        struct timespec time;
    } odd[] = {
        {"past", CLOCK_REALTIME, {1, 0}},
        {"past, monotonic", CLOCK_MONOTONIC, {0, 1}},
        {"negative seconds", CLOCK_REALTIME, {-1, 0}},
        {"negative nanoseconds", CLOCK_REALTIME, {1, -1}},
        {"too many nanoseconds", CLOCK_MONOTONIC, {1, SECOND}},
        {"unsupported clock", CLOCK_PROCESS_CPUTIME_ID, {0, 1}},
        {"no such clock", 12345, {1, 0}},
    };

    for (size_t i = 0; i < COUNT_OF(odd); i++) {
        at->clock = odd[i].clock;
        at->deadline = odd[i].time;
        note("%s: ", odd[i].name);
        if (run(call) == 0 && undo)
            run(undo);
    }
    set_deadline(CLOCK_REALTIME, 200 * MICROSECOND);
    note("soon: ");
    if (run(call) == 0 && undo)
        run(undo);
    set_deadline(CLOCK_REALTIME, 3600 * SECOND);
}

static void start(const struct scenario *scenario)
{
    struct sigevent kill_us = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    timer_t timer;

    /* The alarm survives exec. The timer ends a process whose last thread blocks SIGALRM. */
    alarm(TIMEOUT_SECONDS);
    if (timer_create(CLOCK_MONOTONIC, &kill_us, &timer) == 0)
        timer_settime(timer, 0, &(struct itimerspec){.it_value = {TIMEOUT_SECONDS + 1, 0}}, NULL);
    prctl(PR_SET_TIMERSLACK, 1L);
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    at = map_shared(sizeof *at);
    sem_init(&at->sem, 0, 0);
    set_deadline(CLOCK_REALTIME, 3600 * SECOND);
    scenario->run();
}

int main(int count, char **arguments)
{
    static const struct scenario *const topics[] = {lock_cases, wait_cases, thread_cases,
                                                    futex_cases, process_cases};

    if (count > 1 && strcmp(arguments[1], "--echo") == 0)
        return echo(count, arguments);
    for (size_t i = 0; i < COUNT_OF(topics); i++) {
        for (const struct scenario *scenario = topics[i]; scenario->name; scenario++) {
            if (count == 1) {
                puts(scenario->name);
            } else if (strcmp(arguments[1], scenario->name) == 0) {
                start(scenario);
                return 0;
            }
        }
    }
    if (count > 1)
        die(2, "no case is named '%s'", arguments[1]);
    return 0;
}
