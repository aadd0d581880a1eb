/*
 * Uses the mutex, its condvar and the barrier rightly, with streaks long enough for a bias. With an
 * argument, it also takes two mutexes in both orders.
 */
#include <pthread.h>
#include <stdio.h>

#include <sync/all.h>

enum {
    STREAK = 10000
};

static sync_mutex_t mutex;
static sync_condvar_t changed;
static sync_barrier_t barrier = SYNC_BARRIER_INIT(2);
static int total, turn, seen[2];

/* Clang's analysis knows no recursive holds. */
static SYNC_NO_THREAD_SAFETY_ANALYSIS void *take_turn(void *own)
{
    const int self = (int)((int *)own - seen);

    sync_mutex_lock(&mutex);
    sync_mutex_lock_recursive(&mutex);
    while (turn != self)
        sync_condvar_wait_mutex(&changed, &mutex);
    sync_mutex_unlock(&mutex);
    sync_mutex_unlock(&mutex);
    for (int i = 0; i < STREAK; i++) {
        SYNC_MUTEX_GUARD(&mutex);
        sync_mutex_lock_recursive(&mutex);
        sync_mutex_unlock(&mutex);
        total++;
        turn = self + (i == STREAK - 1);
    }
    sync_condvar_signal(&changed);
    seen[self] = STREAK;
    if (sync_barrier_wait(&barrier))
        printf("%d\n", total + seen[!self]);
    return seen[!self] ? own : NULL;
}

static void take_both(sync_mutex_t *first, sync_mutex_t *second)
{
    SYNC_MUTEX_GUARD(first);
    SYNC_MUTEX_GUARD(second);
}

int main(int argc, char **argv)
{
    static sync_mutex_t other;
    pthread_t thread;

    (void)argv;
    if (pthread_create(&thread, NULL, take_turn, &seen[1]) != 0 || !take_turn(&seen[0]))
        return 1;
    if (argc > 1) {
        take_both(&mutex, &other);
        take_both(&other, &mutex);
    }
    return pthread_join(thread, NULL);
}
