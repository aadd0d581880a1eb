/*
 * Usage: libsync_hangs [NAME]
 * Programs that hang on libsync's types. With no argument it lists them.
 */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <sync/all.h>

/* Each of these hangs on purpose. */
#ifdef __clang__
#pragma clang diagnostic ignored "-Wthread-safety"
#endif

static sync_microlock_t microlocks_first, microlocks_second;
static sync_mutex_t first, second;
static sync_rwlock_t rwlocks_first, rwlocks_second;
static pthread_mutex_t pthread_lock = PTHREAD_MUTEX_INITIALIZER;
static sync_condvar_t condvar;
static sync_semaphore_t semaphore;
static pthread_barrier_t barrier;

static void *run(void *function)
{
    pthread_setname_np(pthread_self(), "other");
    (*(void (**)(void))function)();
    return NULL;
}

/* A program calls it once. */
static pthread_t spawn(void (*function)(void))
{
    static void (*start)(void);
    pthread_t thread;

    start = function;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&thread, NULL, run, (void *)&start);
    return thread;
}

static void meet(void)
{
    pthread_barrier_wait(&barrier);
}

#define CYCLE(name, take_one, take_other, want_one, want_other) \
    static void name##_backwards(void)                          \
    {                                                           \
        take_other;                                             \
        meet();                                                 \
        want_one;                                               \
    }                                                           \
                                                                \
    static void name(void)                                      \
    {                                                           \
        spawn(name##_backwards);                                \
        take_one;                                               \
        meet();                                                 \
        want_other;                                             \
    }
#define ABBA(name, take_one, take_other) CYCLE(name, take_one, take_other, take_one, take_other)

ABBA(microlocks, sync_microlock_lock(&microlocks_first), sync_microlock_lock(&microlocks_second))
ABBA(mutexes, sync_mutex_lock(&first), sync_mutex_lock(&second))
ABBA(with_pthread, sync_mutex_lock(&first), pthread_mutex_lock(&pthread_lock))
ABBA(writers, sync_rwlock_write_lock(&rwlocks_first), sync_rwlock_write_lock(&rwlocks_second))
CYCLE(reader_and_writer, sync_rwlock_read_lock(&rwlocks_first),
      sync_rwlock_write_lock(&rwlocks_second), sync_rwlock_write_lock(&rwlocks_first),
      sync_rwlock_read_lock(&rwlocks_second))

/* The owner of a biased mutex is not in the mutex's own word. */
static void biased(void)
{
    for (int i = 0; i < 5000; i++) {
        sync_mutex_lock(&first);
        sync_mutex_unlock(&first);
    }
    mutexes();
}

static void named(void)
{
    sync_name_set(&microlocks_first, "accounts");
    sync_name_set(&microlocks_second, "ledger");
    microlocks();
}

static void lock_both(sync_mutex_t *outer, sync_mutex_t *inner)
{
    sync_mutex_lock(outer);
    sched_yield();
    sync_mutex_lock(inner);
    sync_mutex_unlock(inner);
    sync_mutex_unlock(outer);
}

static void lock_backwards(void)
{
    usleep(1000);
    lock_both(&second, &first);
}

/* This one hangs only in some schedules. */
static void rare(void)
{
    const pthread_t other = spawn(lock_backwards);

    lock_both(&first, &second);
    pthread_join(other, NULL);
}

static void nothing(void)
{
}

static void relock(void)
{
    pthread_join(spawn(nothing), NULL);
    sync_microlock_lock(&microlocks_first);
    sync_microlock_lock(&microlocks_first);
}

static void relock_mutex(void)
{
    pthread_join(spawn(nothing), NULL);
    sync_mutex_lock(&first);
    sync_mutex_lock(&first);
}

static void take_first(void)
{
    sync_mutex_lock(&first);
}

static void owner_ended(void)
{
    pthread_join(spawn(take_first), NULL);
    take_first();
}

static void signal_condvar(void)
{
    sync_condvar_signal(&condvar);
}

static void lost_signal(void)
{
    pthread_join(spawn(signal_condvar), NULL);
    sync_mutex_lock(&first);
    sync_condvar_wait_mutex(&condvar, &first);
}

static void signal_and_keep_lock(void)
{
    sync_mutex_lock(&first);
    sync_condvar_signal(&condvar);
    sync_mutex_lock(&second);
}

/* A signal can move a sleeping waiter to its lock's queue. */
static void signalled(void)
{
    sync_mutex_lock(&second);
    sync_mutex_lock(&first);
    spawn(signal_and_keep_lock);
    for (;;)
        sync_condvar_wait_mutex(&condvar, &first);
}

static void signal_under_lock(void)
{
    sync_mutex_lock(&first);
    sync_condvar_signal(&condvar);
    sync_mutex_unlock(&first);
}

static void one_signal_too_few(void)
{
    sync_mutex_lock(&first);
    spawn(signal_under_lock);
    for (;;)
        sync_condvar_wait_mutex(&condvar, &first);
}

static void acquire(void)
{
    sync_semaphore_acquire(&semaphore);
}

/* The first sleeps on the semaphore's own word, and the second in a queue. */
static void no_permit(void)
{
    spawn(acquire);
    acquire();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*function)(void);
    } cases[] = {
        {"microlocks", microlocks},
        {"mutexes", mutexes},
        {"with_pthread", with_pthread},
        {"writers", writers},
        {"reader_and_writer", reader_and_writer},
        {"biased", biased},
        {"named", named},
        {"rare", rare},
        {"relock", relock},
        {"relock_mutex", relock_mutex},
        {"owner_ended", owner_ended},
        {"lost_signal", lost_signal},
        {"signalled", signalled},
        {"one_signal_too_few", one_signal_too_few},
        {"no_permit", no_permit},
    };

    pthread_setname_np(pthread_self(), "main");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        if (argc == 1)
            puts(cases[i].name);
        else if (strcmp(argv[1], cases[i].name) == 0)
            cases[i].function();
    }
    return EXIT_SUCCESS;
}
