/* Bugs with wakes that are lost, stolen or spurious, and with timeouts and interruptions. */
#include <errno.h>
#include <linux/futex.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bugs.h"
#include "support/system.h"

static pthread_cond_t condvar = PTHREAD_COND_INITIALIZER;
static sem_t semaphore;
static atomic_int items;

static void produce(void)
{
    LOCKED(&mutex, items++; pthread_cond_signal(&condvar));
}

static void look_then_wait(void)
{
    if (items)
        return;
    pthread_mutex_lock(&mutex);
    for (bool has_looked = !is_fixed; has_looked || !items; has_looked = false)
        pthread_cond_wait(&condvar, &mutex);
    pthread_mutex_unlock(&mutex);
}

static void lost_signal(void)
{
    RUN(produce, look_then_wait);
}

static void consume(void)
{
    pthread_mutex_lock(&mutex);
    while (!items) {
        pthread_cond_wait(&condvar, &mutex);
        if (!is_fixed)
            break;
    }
    REQUIRE(items-- > 0);
    pthread_mutex_unlock(&mutex);
}

static void spurious_wake(void)
{
    RUN(consume, produce);
}

static bool was_produced;

static void produce_and_say_so(void)
{
    LOCKED(&mutex, items++; was_produced = true; pthread_cond_signal(&condvar));
}

static void consume_once_produced(void)
{
    pthread_mutex_lock(&mutex);
    while (is_fixed ? !items : !was_produced)
        pthread_cond_wait(&condvar, &mutex);
    REQUIRE(items-- > 0);
    pthread_mutex_unlock(&mutex);
}

static void borrow(void)
{
    bool has_one;

    LOCKED(&mutex, items -= has_one = items > 0);
    if (has_one)
        produce();
}

static void stolen_signal(void)
{
    RUN(consume_once_produced, produce_and_say_so, borrow);
}

static int turn;

static void await_turn(int own)
{
    pthread_mutex_lock(&mutex);
    while (turn != own)
        pthread_cond_wait(&condvar, &mutex);
    turn++;
    (is_fixed ? pthread_cond_broadcast : pthread_cond_signal)(&condvar);
    pthread_mutex_unlock(&mutex);
}

static void go_first(void)
{
    usleep(20000);
    await_turn(0);
}

static void go_second(void)
{
    await_turn(1);
}

static void go_third(void)
{
    usleep(10000);
    await_turn(2);
}

static void wrong_waiter_woken(void)
{
    RUN(go_second, go_third, go_first);
}

static struct timespec soon(void)
{
    const int64_t time = clock_ns(CLOCK_REALTIME) + SECOND / 2;

    return (struct timespec){time / SECOND, time % SECOND};
}

static void consume_soon(void)
{
    pthread_mutex_lock(&mutex);
    while (!items) {
        const struct timespec deadline = soon();

        if (pthread_cond_timedwait(&condvar, &mutex, &deadline) != 0 && !is_fixed)
            break;
    }
    REQUIRE(items > 0);
    pthread_mutex_unlock(&mutex);
}

static void timeout_ignored(void)
{
    RUN(consume_soon, produce);
}

static void on_signal(int number)
{
    (void)number;
}

static void take_item(void)
{
    while (sem_wait(&semaphore) != 0 && is_fixed && errno == EINTR) {
    }
    REQUIRE(items > 0);
}

static void post_item(void)
{
    items++;
    sem_post(&semaphore);
}

static void interrupt_ignored(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    sem_init(&semaphore, 0, 0);
    RUN(take_item, post_item);
}

static void post_then_fill(void)
{
    items = is_fixed;
    sem_post(&semaphore);
    items = 1;
}

static void posted_early(void)
{
    sem_init(&semaphore, 0, 0);
    RUN(post_then_fill, take_item);
}

static atomic_uint word;

static void pass_through_futex_lock(void)
{
    while (atomic_exchange(&word, 1))
        syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 1, NULL);
    if (is_fixed)
        word = 0;
    syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1);
    if (!is_fixed)
        word = 0;
}

static void futex_woken_before_release(void)
{
    RUN(pass_through_futex_lock, pass_through_futex_lock);
}

static void poll_for_one(void)
{
    while (is_fixed ? items < 1 : items != 1)
        usleep(100);
}

static void add_two_slowly(void)
{
    produce();
    usleep(50000);
    produce();
}

static void poll_misses_its_moment(void)
{
    RUN(poll_for_one, add_two_slowly);
}

static void spin_for_pulse(void)
{
    while (!items) {
    }
}

static void pulse(void)
{
    items = 1;
    usleep(50000);
    items = is_fixed;
}

static void spin_misses_its_moment(void)
{
    RUN(spin_for_pulse, pulse);
}

const struct bug wait_bugs[] = {
    {"lost-signal", "stuck-wait", lost_signal},
    {"spurious-wake", "crash", spurious_wake},
    {"stolen-signal", "crash", stolen_signal},
    {"wrong-waiter-woken", "stuck-wait", wrong_waiter_woken},
    {"timeout-ignored", "crash", timeout_ignored},
    {"interrupt-ignored", "crash", interrupt_ignored},
    {"posted-early", "crash", posted_early},
    {"futex-woken-before-release", "stuck-wait", futex_woken_before_release},
    {"poll-misses-its-moment", "stuck-wait", poll_misses_its_moment},
    {"spin-misses-its-moment", "stuck-wait", spin_misses_its_moment},
    {0},
};
