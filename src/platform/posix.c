/*
 * The platform layer for a system with no futex. Each sleeper waits on a semaphore on its own
 * stack, and is found through a list that its word hashes to. A list is locked only with signals
 * blocked.
 */
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <time.h>

#include <sync/impl/slot.h>

#include "platform/platform.h"

enum {
    WAIT_BUCKET_BITS = 8,
    WAIT_BUCKET_COUNT = 1 << WAIT_BUCKET_BITS,
};

struct sleeper {
    const uint32_t *word; /* NULL once it has been woken, and taken off the list */
    struct sleeper *next;
    sem_t woken;
};

static struct wait_bucket {
    pthread_mutex_t lock;
    struct sleeper *sleepers; /* oldest first */
} wait_buckets[WAIT_BUCKET_COUNT] = {
    [0 ... WAIT_BUCKET_COUNT - 1] = {.lock = PTHREAD_MUTEX_INITIALIZER}};

/* Clamped to 68 years, which fits every time_t. Callers sleep in a loop. */
static struct timespec to_timespec(int64_t time)
{
    if (time < 0)
        time = 0;
    return (struct timespec){.tv_sec = (time_t)sync_earlier(time / SYNC_SECOND, INT32_MAX),
                             .tv_nsec = (long)(time % SYNC_SECOND)};
}

static struct wait_bucket *lock_wait_bucket(const uint32_t *word, sigset_t *mask)
{
    struct wait_bucket *bucket = &wait_buckets[sync_impl_hash(word, WAIT_BUCKET_BITS)];

    sync_platform_block_signals(mask);
    (void)pthread_mutex_lock(&bucket->lock);
    return bucket;
}

static void unlock_wait_bucket(struct wait_bucket *bucket, const sigset_t *mask)
{
    (void)pthread_mutex_unlock(&bucket->lock);
    sync_platform_restore_signals(mask);
}

static struct sleeper **link_to(struct wait_bucket *bucket, const struct sleeper *sleeper)
{
    struct sleeper **link = &bucket->sleepers;

    while (*link != sleeper)
        link = &(*link)->next;
    return link;
}

/* An error is an early return, which callers allow for. */
static void wait_for_post(sem_t *semaphore, int64_t deadline)
{
    if (deadline == SYNC_NEVER) {
        (void)sem_wait(semaphore);
        return;
    }
#if defined(__GLIBC__) && __GLIBC_MINOR__ >= 30
    const struct timespec until = to_timespec(deadline);

    (void)sem_clockwait(semaphore, CLOCK_MONOTONIC, &until);
#else
    struct timespec until;

    (void)clock_gettime(CLOCK_REALTIME, &until);
    const struct timespec left = to_timespec(until.tv_nsec + sync_time_left(deadline, SYNC_SECOND));
    until = (struct timespec){.tv_sec = until.tv_sec + left.tv_sec, .tv_nsec = left.tv_nsec};
    (void)sem_timedwait(semaphore, &until);
#endif
}

void sync_platform_sleep(const uint32_t *word, uint32_t expected, int64_t deadline, bool alone)
{
    const int saved_errno = errno;
    struct sleeper self = {.word = word};
    int cancel_state;
    sigset_t mask;

    (void)alone;
    if (sem_init(&self.woken, false, 0) != 0)
        sync_platform_die("sem_init", NULL, -1, "the call failed");
    (void)pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);

    struct wait_bucket *bucket = lock_wait_bucket(word, &mask);
    /* Relaxed: a waker changes the word before it takes the same lock. */
    if (SYNC_IMPL_LOAD(word, RELAXED) == expected) {
        *link_to(bucket, NULL) = &self;
        unlock_wait_bucket(bucket, &mask);
        wait_for_post(&self.woken, deadline);
        (void)lock_wait_bucket(word, &mask);
        if (self.word)
            *link_to(bucket, &self) = self.next;
    }
    unlock_wait_bucket(bucket, &mask);

    (void)sem_destroy(&self.woken);
    (void)pthread_setcancelstate(cancel_state, &cancel_state);
    errno = saved_errno;
}

/* A sleeper that is in a signal handler is still on its list, and so counts as woken. */
bool sync_platform_wake(const uint32_t *word)
{
    const int saved_errno = errno;
    sigset_t mask;
    struct wait_bucket *bucket = lock_wait_bucket(word, &mask);
    struct sleeper **link = &bucket->sleepers;

    while (*link && (*link)->word != word)
        link = &(*link)->next;

    struct sleeper *sleeper = *link;
    if (sleeper) {
        *link = sleeper->next;
        sleeper->word = NULL;
        (void)sem_post(&sleeper->woken);
    }
    unlock_wait_bucket(bucket, &mask);
    errno = saved_errno;
    return sleeper != NULL;
}

void sync_platform_forget_sleepers(void)
{
    for (size_t i = 0; i < WAIT_BUCKET_COUNT; i++)
        wait_buckets[i] = (struct wait_bucket){.lock = PTHREAD_MUTEX_INITIALIZER};
}
