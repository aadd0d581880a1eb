/*
 * The platform layer for a system with no futex. Each sleeper waits on a condition variable on its
 * own stack, and is found through a list that its word hashes to. There is no process-wide fence,
 * so every slot stays fenced, and a wake is not async-signal-safe.
 */
#include <errno.h>
#include <pthread.h>
#include <time.h>

#include <sync/impl/slot.h>

#include "platform/platform.h"

enum {
    DORMITORY_BITS = 8,
    DORMITORY_COUNT = 1 << DORMITORY_BITS,
};

struct sleeper {
    const uint32_t *word; /* NULL once it has been woken, and taken off the list */
    struct sleeper *next;
    pthread_cond_t woken;
};

static struct dormitory {
    pthread_mutex_t lock;
    struct sleeper *sleepers; /* oldest first */
} dormitories[DORMITORY_COUNT] = {
    [0 ... DORMITORY_COUNT - 1] = {.lock = PTHREAD_MUTEX_INITIALIZER}};

static void must(int error, const char *operation)
{
    if (error != 0 && error != ETIMEDOUT)
        sync_platform_die(operation, NULL, -1, "the call failed");
}

/* Clamped to 68 years, which fits every time_t. Callers sleep in a loop. */
static struct timespec to_timespec(int64_t time)
{
    if (time < 0)
        time = 0;
    return (struct timespec){.tv_sec = (time_t)sync_earlier(time / SYNC_SECOND, INT32_MAX),
                             .tv_nsec = (long)(time % SYNC_SECOND)};
}

static struct sleeper **link_to(struct dormitory *dormitory, const struct sleeper *sleeper)
{
    struct sleeper **link = &dormitory->sleepers;

    while (*link != sleeper)
        link = &(*link)->next;
    return link;
}

static void lie_down(struct dormitory *dormitory, const uint32_t *word, int64_t deadline)
{
    const struct timespec until = to_timespec(deadline);
    struct sleeper self = {.word = word};
    pthread_condattr_t monotonic;

    must(pthread_condattr_init(&monotonic), "pthread_condattr_init");
    must(pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC), "pthread_condattr_setclock");
    must(pthread_cond_init(&self.woken, &monotonic), "pthread_cond_init");
    (void)pthread_condattr_destroy(&monotonic);

    *link_to(dormitory, NULL) = &self;
    must(deadline == SYNC_NEVER ? pthread_cond_wait(&self.woken, &dormitory->lock)
                                : pthread_cond_timedwait(&self.woken, &dormitory->lock, &until),
         "pthread_cond_wait");
    if (self.word)
        *link_to(dormitory, &self) = self.next;
    (void)pthread_cond_destroy(&self.woken);
}

void sync_platform_sleep(const uint32_t *word, uint32_t expected, int64_t deadline, bool alone)
{
    struct dormitory *dormitory = &dormitories[sync_impl_hash(word, DORMITORY_BITS)];
    const int saved_errno = errno;
    int cancel_state;

    (void)alone;
    (void)pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    (void)pthread_mutex_lock(&dormitory->lock);
    /* Relaxed: a waker changes the word before it takes the same lock. */
    if (SYNC_IMPL_LOAD(word, RELAXED) == expected)
        lie_down(dormitory, word, deadline);
    (void)pthread_mutex_unlock(&dormitory->lock);
    (void)pthread_setcancelstate(cancel_state, &cancel_state);
    errno = saved_errno;
}

void sync_platform_wake(const uint32_t *word, uint32_t count)
{
    struct dormitory *dormitory = &dormitories[sync_impl_hash(word, DORMITORY_BITS)];
    const int saved_errno = errno;

    (void)pthread_mutex_lock(&dormitory->lock);
    for (struct sleeper **link = &dormitory->sleepers, *sleeper; count > 0 && (sleeper = *link);) {
        if (sleeper->word != word) {
            link = &sleeper->next;
            continue;
        }
        *link = sleeper->next;
        sleeper->word = NULL;
        (void)pthread_cond_signal(&sleeper->woken);
        count--;
    }
    (void)pthread_mutex_unlock(&dormitory->lock);
    errno = saved_errno;
}

void sync_platform_nap(void)
{
    const struct timespec duration = to_timespec(SYNC_NAP_TIME);
    const int saved_errno = errno;
    int cancel_state;

    (void)pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    (void)nanosleep(&duration, NULL);
    (void)pthread_setcancelstate(cancel_state, &cancel_state);
    errno = saved_errno;
}

void sync_platform_forget_sleepers(void)
{
    for (size_t i = 0; i < DORMITORY_COUNT; i++)
        dormitories[i] = (struct dormitory){.lock = PTHREAD_MUTEX_INITIALIZER};
}

bool sync_platform_membarrier_register(void)
{
    return false;
}

bool sync_platform_membarrier(void)
{
    return false;
}
