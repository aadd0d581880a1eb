/*
 * Usage: interpreter FILE [--conflict] THREAD...
 * Runs a small program, and appends its outcome to FILE: what each thread saw, and then the final
 * values. compare.py says what the operations are. With --conflict, every operation conflicts with
 * every other, so that an exhaustive search can leave out no order.
 *
 * A memory order must be a constant to a compiler, so this is not instrumented, and calls the
 * runtime itself.
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

uint32_t __tsan_atomic32_load(const volatile uint32_t *at, int order);
void __tsan_atomic32_store(volatile uint32_t *at, uint32_t value, int order);
uint32_t __tsan_atomic32_fetch_add(volatile uint32_t *at, uint32_t value, int order);
uint32_t __tsan_atomic32_compare_exchange_val(volatile uint32_t *at, uint32_t expected,
                                              uint32_t value, int order, int failure);
void __tsan_atomic_thread_fence(int order);
void __tsan_release(void *address);

enum {
    MAX_THREADS = 4,
    MAX_SEEN = 16,
};

/* An operation names one of two sets of objects, as x or y. */
static struct objects {
    uint32_t atomic;
    pthread_mutex_t mutex;
    pthread_rwlock_t rwlock;
    pthread_cond_t condvar;
    sem_t semaphore;
    uint32_t counter; /* under the mutex */
} sets[2];
static bool conflicts;

struct thread {
    pthread_t handle;
    char *code;
    char seen[MAX_SEEN + 1];
};

static int order_of(const char *operation)
{
    return strstr(operation, ".rlx")   ? __ATOMIC_RELAXED
           : strstr(operation, ".ar")  ? __ATOMIC_ACQ_REL
           : strstr(operation, ".rel") ? __ATOMIC_RELEASE
           : strstr(operation, ".acq") ? __ATOMIC_ACQUIRE
                                       : __ATOMIC_SEQ_CST;
}

static int wait_briefly(struct objects *set)
{
    struct timespec deadline;

    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_nsec += 1000000;
    return pthread_cond_timedwait(&set->condvar, &set->mutex, &deadline) != 0;
}

/* These return what the operation saw, or -1. */

static int run_atomic(const char *operation, uint32_t *atomic)
{
    const uint32_t value = (uint32_t)(operation[2] - '0');
    const int order = order_of(operation);

    switch (*operation) {
    case 'R':
        return (int)__tsan_atomic32_load(atomic, order);
    case 'A':
        return (int)__tsan_atomic32_fetch_add(atomic, 1, order);
    case 'C':
        return (int)__tsan_atomic32_compare_exchange_val(
            atomic, 0, value, order, order == __ATOMIC_SEQ_CST ? order : __ATOMIC_RELAXED);
    case 'W':
        __tsan_atomic32_store(atomic, value, order);
        return -1;
    case 'N':
        while (!__tsan_atomic32_load(atomic, order)) {
        }
        return -1;
    default:
        __tsan_atomic_thread_fence(order);
        return -1;
    }
}

static int run_call(char operation, struct objects *set)
{
    bool has_failed;

    switch (operation) {
    case 'l':
        return pthread_mutex_lock(&set->mutex) - 1;
    case 'u':
        return pthread_mutex_unlock(&set->mutex) - 1;
    case 't':
        has_failed = pthread_mutex_trylock(&set->mutex) != 0;
        return has_failed ? 1 : pthread_mutex_unlock(&set->mutex);
    case 'i':
        return (int)set->counter++;
    case 'c':
        while (!set->counter)
            pthread_cond_wait(&set->condvar, &set->mutex);
        return -1;
    case 'e':
        return wait_briefly(set);
    case 's':
        return pthread_cond_signal(&set->condvar) - 1;
    case 'b':
        return pthread_cond_broadcast(&set->condvar) - 1;
    case 'p':
        return sem_post(&set->semaphore) - 1;
    case 'd':
        return sem_wait(&set->semaphore) - 1;
    case 'q':
        return sem_trywait(&set->semaphore) != 0;
    case 'r':
        return pthread_rwlock_rdlock(&set->rwlock) - 1;
    case 'w':
        return pthread_rwlock_wrlock(&set->rwlock) - 1;
    default:
        return pthread_rwlock_unlock(&set->rwlock) - 1;
    }
}

static void *run(void *argument)
{
    struct thread *thread = argument;
    char *seen = thread->seen;

    for (const char *operation; (operation = strsep(&thread->code, ","));) {
        struct objects *set = &sets[operation[1] == 'y'];
        const int value =
            *operation < 'a' ? run_atomic(operation, &set->atomic) : run_call(*operation, set);

        if (value >= 0)
            *seen++ = (char)('0' + value);
        if (conflicts)
            __tsan_release(&conflicts); /* nothing acquires it, so it orders nothing */
    }
    return NULL;
}

int main(int argc, char **argv)
{
    static struct thread threads[MAX_THREADS];
    FILE *outcomes = fopen(argv[1], "ae");

    conflicts = strcmp(argv[2], "--conflict") == 0;

    const int count = argc - 2 - conflicts;
    if (!outcomes || count > MAX_THREADS)
        abort();
    (void)__tsan_atomic32_load(&(uint32_t){0}, __ATOMIC_RELAXED); /* it counts as instrumented */
    sem_init(&sets[0].semaphore, 0, 0);
    sem_init(&sets[1].semaphore, 0, 0);
    for (int i = 0; i < count; i++) {
        threads[i].code = argv[argc - count + i];
        pthread_create(&threads[i].handle, NULL, run, &threads[i]);
    }
    for (int i = 0; i < count; i++) {
        pthread_join(threads[i].handle, NULL);
        (void)fprintf(outcomes, "%s/", threads[i].seen);
    }
    (void)fprintf(outcomes, "%u,%u\n", sets[0].atomic, sets[1].atomic);
    return fclose(outcomes) != 0;
}
