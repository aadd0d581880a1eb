/* Correct programs that are hard to control. Each is listed with "clean" or "stop" as its kind. */
#include <errno.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <threads.h>
#include <unistd.h>

#include "bugs.h"
#include "support/system.h"

static pthread_cond_t condvar = PTHREAD_COND_INITIALIZER;
static atomic_int count;

static void sleep_a_day(void)
{
    const int64_t began = now_ns();

    sleep(86400);
    REQUIRE(now_ns() - began >= 86400 * SECOND);
}

static void busy_wait_a_second(void)
{
    for (const int64_t end = now_ns() + SECOND; now_ns() < end;) {
    }
}

static void time_is_virtual(void)
{
    RUN(sleep_a_day, busy_wait_a_second);
}

static void unlock_mutex(void *unused)
{
    (void)unused;
    REQUIRE(pthread_mutex_trylock(&mutex) == EBUSY);
    pthread_mutex_unlock(&mutex);
}

static void wait_for_ever(void)
{
    pthread_mutex_lock(&mutex);
    pthread_cleanup_push(unlock_mutex, NULL);
    for (;;)
        pthread_cond_wait(&condvar, &mutex);
    pthread_cleanup_pop(false);
}

static void sleep_for_ever(void)
{
    for (;;)
        sleep(1000);
}

static void cancels(void)
{
    const pthread_t threads[] = {spawn(wait_for_ever), spawn(sleep_for_ever)};

    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        pthread_cancel(threads[i]);
        REQUIRE(join_thread(threads[i]) == PTHREAD_CANCELED);
    }
}

static pthread_key_t key;
static pthread_barrier_t barrier;
static pthread_spinlock_t spinlock;

static void count_in_destructor(void *unused)
{
    (void)unused;
    LOCKED(&mutex, count++);
}

static void make_key(void)
{
    LOCKED(&mutex, pthread_key_create(&key, count_in_destructor));
}

static int use_the_rest(void *unused)
{
    static once_flag once = ONCE_FLAG_INIT;

    (void)unused;
    call_once(&once, make_key);
    pthread_setspecific(key, &key);
    pthread_spin_lock(&spinlock);
    pthread_spin_unlock(&spinlock);
    return pthread_barrier_wait(&barrier) != 0;
}

static void the_other_calls(void)
{
    thrd_t threads[3];
    int serial_count = 0;

    pthread_barrier_init(&barrier, NULL, COUNT_OF(threads));
    pthread_spin_init(&spinlock, PTHREAD_PROCESS_PRIVATE);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        REQUIRE(thrd_create(&threads[i], use_the_rest, NULL) == thrd_success);
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        int is_serial;

        REQUIRE(thrd_join(threads[i], &is_serial) == thrd_success);
        serial_count += is_serial;
    }
    REQUIRE(serial_count == 1 && count == 3);
}

static void poll_under_lock(void)
{
    for (int seen = 0; !seen;)
        LOCKED(&mutex, seen = count);
}

static void set_count(void)
{
    LOCKED(&mutex, count = 1);
}

static void main_ends_first(void)
{
    spawn(poll_under_lock);
    spawn(set_count);
    pthread_exit(NULL);
}

static pthread_mutex_t robust;

static void end_with_robust_mutex(void)
{
    pthread_mutex_lock(&robust);
    count = 1;
    sched_yield();
}

static void inherit_robust_mutex(void)
{
    while (!count)
        sched_yield();
    REQUIRE(pthread_mutex_lock(&robust) == EOWNERDEAD);
}

static void robust_owner_ends(void)
{
    pthread_mutexattr_t attributes;

    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&robust, &attributes);
    RUN(end_with_robust_mutex, inherit_robust_mutex);
}

static void wait_once_cancellable(void)
{
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    sleep(1);
    pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
    wait_for_ever();
}

static void cancelled_while_disabled(void)
{
    const pthread_t waiter = spawn(wait_once_cancellable);

    sched_yield();
    pthread_cancel(waiter);
    join(waiter);
}

static void sleep_for_decades(void)
{
    for (;;)
        sleep(INT32_MAX);
}

static void clock_stays_sane(void)
{
    spawn(sleep_for_decades);
    for (int i = 0; i < 8; i++)
        sleep_a_day();
    REQUIRE(now_ns() < 30 * 86400 * SECOND);
}

static void yields_for_ever(void)
{
    for (;;)
        sched_yield();
}

static void works_for_ever(void)
{
    static volatile long done;

    for (;;)
        LOCKED(&mutex, done = done + !is_fixed);
}

static int pipe_ends[2];

static void read_pipe(void)
{
    REQUIRE(read(pipe_ends[0], &(char){0}, 1) == 1);
}

static void write_pipe(void)
{
    REQUIRE(write(pipe_ends[1], "", 1) == 1);
}

static void blocks_in_pipe(void)
{
    /* The explorer does not see this pipe made, and so cannot tell that no other process has it. */
    REQUIRE(syscall(SYS_pipe2, pipe_ends, 0) == 0);
    RUN(read_pipe, write_pipe);
}

static void waits_for_child(void)
{
    sem_t *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    sem_init(shared, true, 0);
    if (fork() == 0) {
        sleep(1);
        _exit(sem_post(shared));
    }
    sem_wait(shared);
}

const struct bug awkward_programs[] = {
    {"time-is-virtual", "clean", time_is_virtual},
    {"cancels", "clean", cancels},
    {"the-other-calls", "clean", the_other_calls},
    {"main-ends-first", "clean", main_ends_first},
    {"robust-owner-ends", "clean", robust_owner_ends},
    {"cancelled-while-disabled", "clean", cancelled_while_disabled},
    {"clock-stays-sane", "clean", clock_stays_sane},
    {"yields-for-ever", "stop", yields_for_ever},
    {"works-for-ever", "stop", works_for_ever},
    {"blocks-in-pipe", "stop", blocks_in_pipe},
    {"waits-for-child", "stop", waits_for_child},
    {0},
};
