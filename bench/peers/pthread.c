#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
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
