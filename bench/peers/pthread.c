#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/eventfd.h>

#define peer_lock_t pthread_mutex_t
#define peer_lock pthread_mutex_lock
#define peer_unlock pthread_mutex_unlock
#include "bench/peers/lock_loops.h"

#define peer_condvar_t pthread_cond_t
#define peer_condvar_wait pthread_cond_wait
#define peer_signal pthread_cond_signal
#define peer_broadcast pthread_cond_broadcast
#include "bench/peers/condvar_loops.h"

#define peer_runs_libuv() true
#include "bench/peers/pool_loops.h"

#define peer_rwlock_t pthread_rwlock_t
#define peer_read_lock pthread_rwlock_rdlock
#define peer_read_unlock pthread_rwlock_unlock
#define peer_write_lock pthread_rwlock_wrlock
#define peer_write_unlock pthread_rwlock_unlock
#include "bench/peers/rwlock_loops.h"

#define peer_once_t pthread_once_t
#define peer_once(once) pthread_once(once, count_init)
#include "bench/peers/once_loops.h"

/* In glibc, zeros are what sem_init() makes of a private semaphore with no permits. */
#define peer_semaphore_t sem_t
#define peer_acquire sem_wait
#define peer_release sem_post
#include "bench/peers/semaphore_loops.h"

#define peer_latch_t pthread_barrier_t
#define peer_latch_set(barrier) pthread_barrier_init(barrier, NULL, 2)
#define peer_arrive_and_wait pthread_barrier_wait
#include "bench/peers/latch_loops.h"

/* pthread cannot wait for two things, so programs use poll(). */
static int events[EVENT_COUNT];

__attribute__((constructor)) static void open_events(void)
{
    for (int event = 0; event < EVENT_COUNT; event++)
        events[event] = eventfd(0, 0);
}

static inline int peer_await_either(int a, int b)
{
    struct pollfd both[] = {{events[a], POLLIN, 0}, {events[b], POLLIN, 0}};
    eventfd_t posts;

    if (poll(both, 2, -1) < 1)
        abort();
    const int event = both[0].revents ? a : b;
    (void)eventfd_read(events[event], &posts);
    return event;
}

#define peer_post(event) eventfd_write(events[event], 1)
#include "bench/peers/select_loops.h"

#define peer_configure_sqlite() SQLITE_OK
#include "bench/peers/sqlite_loops.h"

/* A stop is a signal to each thread, whose handler comes to a barrier twice. */
static pthread_barrier_t stop_barrier;

static void stay_stopped(int signal)
{
    (void)signal;
    pthread_barrier_wait(&stop_barrier);
    pthread_barrier_wait(&stop_barrier);
}

static void peer_prepare_stops(size_t count)
{
    pthread_barrier_init(&stop_barrier, NULL, (unsigned)count + 1);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = stay_stopped}, NULL);
}

static void peer_stop_all(const pthread_t *threads, size_t count)
{
    for (size_t i = 0; i < count; i++)
        pthread_kill(threads[i], SIGUSR1);
    pthread_barrier_wait(&stop_barrier);
}

/* The nearest things that pthread has to a poll and to a frame. */
#define peer_thread_t char
#define peer_attach(self) ((void)(self))
#define peer_poll(self) pthread_testcancel()
#define peer_detach(self) ((void)0)
#define peer_push_and_pop(address)        \
    do {                                  \
        pthread_cleanup_push(free, NULL); \
        BETWEEN_PUSH_AND_POP();           \
        pthread_cleanup_pop(false);       \
    } while (0)
#define peer_restart_all() pthread_barrier_wait(&stop_barrier)
#include "bench/peers/runtime_loops.h"
