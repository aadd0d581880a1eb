/*
 * A correct test, unless its worker gets no turn for 13 beats of another thread. Each beat is a new
 * state, so a search with feedback keeps the schedules that have the most.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    BEAT_MICROSECONDS = 100000,
    MOST_BEATS = 12,
};

static atomic_int beats, is_done;

static void *work(void *unused)
{
    is_done = 1;
    return unused;
}

int main(void)
{
    pthread_t worker;

    if (pthread_create(&worker, NULL, work, NULL) != 0)
        return EXIT_FAILURE;
    while (!is_done) {
        if (++beats > MOST_BEATS)
            abort();
        usleep(BEAT_MICROSECONDS);
    }
    pthread_join(worker, NULL);
}
