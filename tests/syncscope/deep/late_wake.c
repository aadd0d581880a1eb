/*
 * A waiter gives up if its deadline has passed, even though it was signalled. It then takes the one
 * signal with it, and the other waiter sleeps for ever.
 *
 * With an argument it looks for the item before it looks at the clock, and the program is correct.
 */
#include <pthread.h>
#include <stdbool.h>
#include <time.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t filled = PTHREAD_COND_INITIALIZER;
static bool has_item, is_fixed;

static bool has_passed(struct timespec deadline)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec >= deadline.tv_sec;
}

static void *wait_briefly(void *unused)
{
    struct timespec deadline;
    bool gives_up = false;

    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline = (struct timespec){.tv_sec = deadline.tv_sec + 10};
    pthread_mutex_lock(&lock);
    while (!has_item && !gives_up) {
        /* A wait that fails has taken no signal. */
        gives_up = pthread_cond_timedwait(&filled, &lock, &deadline) != 0 ||
                   (has_passed(deadline) && !(is_fixed && has_item));
    }
    if (!gives_up)
        pthread_cond_signal(&filled);
    pthread_mutex_unlock(&lock);
    return unused;
}

static void *wait_for_ever(void *unused)
{
    pthread_mutex_lock(&lock);
    while (!has_item)
        pthread_cond_wait(&filled, &lock);
    pthread_cond_signal(&filled);
    pthread_mutex_unlock(&lock);
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t hasty, patient;

    (void)argv;
    is_fixed = argc > 1;
    pthread_create(&hasty, NULL, wait_briefly, NULL);
    pthread_create(&patient, NULL, wait_for_ever, NULL);
    pthread_mutex_lock(&lock);
    has_item = true;
    pthread_cond_signal(&filled);
    pthread_mutex_unlock(&lock);
    pthread_join(hasty, NULL);
    pthread_join(patient, NULL);
}
