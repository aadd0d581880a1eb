/* Hangs on glibc's objects, and on its own locks. */
#include <alloca.h>
#include <malloc.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "tests/syncscope/stuck/stuck.h"

static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;

static void abba(void)
{
    run_pair(first_then_second, second_then_first);
}

static void abba_with(int type, int robustness, int protocol)
{
    pthread_mutexattr_t attributes;

    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, type);
    pthread_mutexattr_setrobust(&attributes, robustness);
    pthread_mutexattr_setprotocol(&attributes, protocol);
    MUST(pthread_mutex_init(&first, &attributes) == 0 &&
         pthread_mutex_init(&second, &attributes) == 0);
    abba();
}

static void abba_recursive(void)
{
    abba_with(PTHREAD_MUTEX_RECURSIVE, PTHREAD_MUTEX_STALLED, PTHREAD_PRIO_NONE);
}

static void abba_robust(void)
{
    abba_with(PTHREAD_MUTEX_ERRORCHECK, PTHREAD_MUTEX_ROBUST, PTHREAD_PRIO_NONE);
}

static void abba_inheriting(void)
{
    abba_with(PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_STALLED, PTHREAD_PRIO_INHERIT);
}

static void do_nothing(int signal)
{
    (void)signal;
}

/* As under a sampling profiler. */
static void abba_under_signals(void)
{
    MUST(sigaction(SIGPROF, &(struct sigaction){.sa_handler = do_nothing, .sa_flags = SA_RESTART},
                   NULL) == 0);

    const pthread_t threads[] = {spawn("left", first_then_second),
                                 spawn("right", second_then_first)};
    for (size_t i = 0;; i++, sleep_ns(10 * MILLISECOND))
        pthread_kill(threads[i % 2], SIGPROF);
}

NAMED void wait_for_work(void)
{
    static pthread_mutex_t queue = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t work = PTHREAD_COND_INITIALIZER;

    pthread_mutex_lock(&queue);
    for (;;)
        pthread_cond_wait(&work, &queue);
}

static void abba_beside_a_pool(void)
{
    const char *size = getenv("POOL_SIZE");

    for (long i = size ? strtol(size, NULL, 10) : 16; i > 0; i--)
        spawn("worker", wait_for_work);
    abba();
}

NAMED void relock(void)
{
    pthread_mutex_lock(&first);
    pthread_mutex_lock(&first);
}

/* Its frame has no fixed size, and is full of the return addresses of an earlier call. */
NAMED void relock_in_dynamic_frame(size_t size)
{
    volatile char *room = alloca(size);

    room[0] = 0;
    pthread_mutex_lock(&first);
    pthread_mutex_lock(&first);
    room[0]++;
}

NAMED void leave_return_addresses(int depth) /* NOLINT(misc-no-recursion) */
{
    if (depth > 0)
        leave_return_addresses(depth - 1);
    sleep_ns(1);
}

NAMED void dynamic_frame(void)
{
    static volatile size_t size = 1000;

    leave_return_addresses(50);
    relock_in_dynamic_frame(size);
}

NAMED void lock_first(void)
{
    pthread_mutex_lock(&first);
}

static void join_while_holding(void)
{
    pthread_mutex_lock(&first);
    pthread_join(spawn("left", lock_first), NULL);
}

NAMED void write_then_first(void)
{
    pthread_rwlock_wrlock(&table);
    meet();
    pthread_mutex_lock(&first);
}

NAMED void first_then_read(void)
{
    pthread_mutex_lock(&first);
    meet();
    pthread_rwlock_rdlock(&table);
}

NAMED void first_then_write(void)
{
    pthread_mutex_lock(&first);
    meet();
    pthread_rwlock_wrlock(&table);
}

NAMED void read_then_first(void)
{
    pthread_rwlock_rdlock(&table);
    meet();
    pthread_mutex_lock(&first);
    pthread_rwlock_unlock(&table);
}

static void reader_behind_writer(void)
{
    run_pair(write_then_first, first_then_read);
}

static void writer_behind_writer(void)
{
    run_pair(write_then_first, first_then_write);
}

static void writer_behind_reader(void)
{
    run_pair(read_then_first, first_then_write);
}

NAMED void upgrade(void)
{
    pthread_rwlock_rdlock(&table);
    pthread_rwlock_wrlock(&table);
}

static atomic_int entries;

/* It leaves only once the other reader has come in. */
NAMED void read_in_turn(void)
{
    for (;; sleep_ns(2 * MILLISECOND)) {
        pthread_rwlock_rdlock(&table);
        for (const int own = ++entries; entries == own;)
            sleep_ns(2 * MILLISECOND);
        sleep_ns(2 * MILLISECOND);
        pthread_rwlock_unlock(&table);
    }
}

static void starved_writer(void)
{
    spawn("left", read_in_turn);
    spawn("right", read_in_turn);
    while (entries < 2)
        sleep_ns(MILLISECOND);
    pthread_rwlock_wrlock(&table);
}

NAMED void owner_exits(void)
{
    pthread_join(spawn("left", lock_first), NULL);
    pthread_mutex_lock(&first);
}

static void main_thread_exits(void)
{
    pthread_mutex_lock(&first);
    spawn("left", lock_first);
    pthread_exit(NULL);
}

NAMED void hold_first_and_tick(void)
{
    pthread_mutex_lock(&first);
    meet();
    tick();
}

static void owner_lost_in_fork(void)
{
    spawn("left", hold_first_and_tick);
    meet();
    fork_to(lock_first);
    tick();
}

/* The child's parent has gone, so nothing tells which of its threads had the mutex. */
static void owner_lost_with_parent(void)
{
    pthread_join(spawn("left", lock_first), NULL);
    fork_to(lock_first);
    tick();
}

NAMED void stream_then_first(void)
{
    flockfile(stdout);
    meet();
    pthread_mutex_lock(&first);
}

NAMED void first_then_print(void)
{
    pthread_mutex_lock(&first);
    meet();
    puts("unreachable");
}

static void stream_cycle(void)
{
    run_pair(stream_then_first, first_then_print);
}

static void lock_stream(void)
{
    flockfile(stdout);
}

static void stream_owner_exits(void)
{
    pthread_join(spawn("left", lock_stream), NULL);
    puts("unreachable");
}

static void handle_signal(void (*handler)(int))
{
    MUST(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler}, NULL) == 0);
}

static void stream_owner_is_unmapped(void)
{
    pthread_attr_t attributes;
    pthread_t thread;

    /* glibc keeps up to 40 MiB of old stacks. */
    MUST(pthread_attr_init(&attributes) == 0 &&
         pthread_attr_setstacksize(&attributes, 64 << 20) == 0);
    MUST(pthread_create(&thread, &attributes, (void *(*)(void *))(uintptr_t)lock_stream, NULL) ==
         0);
    pthread_join(thread, NULL);
    puts("unreachable");
}

NAMED void allocate_in_handler(int signal)
{
    static void *volatile block;

    (void)signal;
    block = malloc(5000);
    (void)block;
}

NAMED void lock_first_in_handler(int signal)
{
    (void)signal;
    pthread_mutex_lock(&first);
}

static void relock_in_handler(void)
{
    handle_signal(lock_first_in_handler);
    pthread_mutex_lock(&first);
    (void)raise(SIGUSR1);
}

static ssize_t raise_signal(void *cookie, const char *bytes, size_t size)
{
    (void)cookie, (void)bytes;
    return raise(SIGUSR1) + (ssize_t)size;
}

/* malloc_stats() prints with the arena locked. */
NAMED void malloc_in_handler(void)
{
    spawn("ticker", tick);
    handle_signal(allocate_in_handler);
    stderr = fopencookie(NULL, "w", (cookie_io_functions_t){.write = raise_signal});
    MUST(stderr && setvbuf(stderr, NULL, _IONBF, 0) == 0);
    malloc_stats();
}

static _Atomic pid_t zone_reader;

NAMED void read_clock(void)
{
    zone_reader = gettid();
    MUST(localtime_r(&(time_t){0}, &(struct tm){0}));
}

/* glibc opens the zone's file with its lock held, and the opening of a FIFO blocks. */
static pthread_t block_in_time_zone(void)
{
    char zone[64];

    (void)snprintf(zone, sizeof zone, ":/proc/self/cwd/zone-%d", getpid());
    MUST(mkfifo(zone + 1, 0600) == 0 && setenv("TZ", zone, true) == 0);

    const pthread_t thread = spawn("left", read_clock);
    await_call(&zone_reader, SYS_openat);
    return thread;
}

static void read_clock_in_handler(int signal)
{
    (void)signal;
    read_clock();
}

static void time_zone_in_handler(void)
{
    handle_signal(read_clock_in_handler);
    pthread_kill(block_in_time_zone(), SIGUSR1);
    tick();
}

static void time_zone_after_fork(void)
{
    block_in_time_zone();
    fork_to(read_clock);
    tick();
}

NAMED void read_clock_from_sleep(void)
{
    (void)raise(SIGUSR1);
}

/* The handler waits, but for another thread. */
static void time_zone_held_by_another(void)
{
    handle_signal(read_clock_in_handler);
    block_in_time_zone();
    read_clock_from_sleep();
}

static pthread_once_t once = PTHREAD_ONCE_INIT;

NAMED void initialize(void)
{
    meet();
    pthread_mutex_lock(&first);
}

NAMED void run_once(void)
{
    pthread_once(&once, initialize);
}

NAMED void first_then_once(void)
{
    pthread_mutex_lock(&first);
    meet();
    pthread_once(&once, initialize);
}

static void once_cycle(void)
{
    run_pair(run_once, first_then_once);
}

#define CYCLE                                                                                \
    "deadlock: .*\"(left|right)\" waits for mutex (first|second), which .*\"(left|right)\" " \
    "holds; and"

const struct stuck_case glibc_cases[] = {
    {"abba", 2, "deadlock", "cspk", CYCLE, abba},
    {"abba-recursive", 2, "deadlock", "csp", CYCLE, abba_recursive},
    {"abba-robust", 2, "deadlock", "csp", CYCLE, abba_robust},
    {"abba-inheriting", 2, "note:deadlock", "",
     "waits for mutex (first|second), which .* probably holds", abba_inheriting},
    {"abba-under-signals", 2, "deadlock", "p", CYCLE, abba_under_signals},
    {"abba-beside-a-pool", 18, "deadlock", "cp", CYCLE, abba_beside_a_pool},
    {"relock", 1, "self-deadlock", "cspk",
     "main thread waits for mutex first, which it holds itself", relock},
    {"dynamic-frame", 1, "self-deadlock", "", "mutex first", dynamic_frame},
    {"join-while-holding", 2, "deadlock", "cspk",
     "main thread waits for thread [0-9]+ \"left\" to end", join_while_holding},
    {"reader-behind-writer", 2, "deadlock", "csp", "rwlock table, which .*\"left\" holds",
     reader_behind_writer},
    {"writer-behind-writer", 2, "deadlock", "csp", "rwlock table, which .*\"left\" holds",
     writer_behind_writer},
    {"writer-behind-reader", 2, "note:deadlock", "cp",
     "rwlock table, which .*\"left\" probably holds", writer_behind_reader},
    {"upgrade", 1, "note:self-deadlock", "c", "rwlock table, which no other thread seems to hold",
     upgrade},
    {"starved-writer", 1, "note:stall", "", "is starved: it waits to write to rwlock table",
     starved_writer},
    {"owner-exits", 1, "exit-holding-lock", "cspk", "Thread [0-9]+ ended while it held mutex first",
     owner_exits},
    {"main-thread-exits", 1, "exit-holding-lock", "sp",
     "ended while it held mutex first, and now .*\"left\"", main_thread_exits},
    {"owner-lost-in-fork", 1, "fork-held-lock", "spk",
     "mutex first, which thread [0-9]+ of its parent held", owner_lost_in_fork},
    {"owner-lost-with-parent", 1, "fork-held-lock", "s", "child of fork waits for mutex first",
     owner_lost_with_parent},
    {"stream-cycle", 2, "deadlock", "cspk", "stream-lock stdout, which .*\"left\" holds",
     stream_cycle},
    {"stream-owner-exits", 1, "exit-holding-lock", "csk",
     "A thread ended while it held stream-lock stdout", stream_owner_exits},
    {"malloc-in-handler", 1, "self-deadlock", "csk",
     "signal handler in the main thread waits for libc-lock .* \\(in malloc\\)", malloc_in_handler},
    {"time-zone-in-handler", 1, "self-deadlock", "ck",
     "signal handler in .*\"left\" .*\\(in localtime_r\\)", time_zone_in_handler},
    {"time-zone-after-fork", 1, "fork-held-lock", "sk", "child of fork waits for libc-lock",
     time_zone_after_fork},
    {"time-zone-held-by-another", 1, "note:stall", "cs",
     "libc-lock .*\"left\" probably holds; and .* is blocked in openat", time_zone_held_by_another},
    {"once-cycle", 2, "note:deadlock", "c", "once once, which .*\"left\" probably holds",
     once_cycle},
    {"stream-owner-is-unmapped", 1, "exit-holding-lock", "", "stream-lock stdout",
     stream_owner_is_unmapped},
    {"relock-in-handler", 1, "self-deadlock", "csp", "mutex first, which it holds itself",
     relock_in_handler},
    {0},
};
