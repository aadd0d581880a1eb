/* Threads share a counter under a byte lock, and the last one to finish wakes main. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#include <sync/all.h>

enum {
    THREADS = 4,
    STEPS = 100000,
};

static sync_microlock_t lock;
static long total SYNC_GUARDED_BY(lock);
static _Atomic uint8_t done;

static void *count(void *unused)
{
    for (int i = 0; i < STEPS; i++) {
        SYNC_MICROLOCK_GUARD(&lock);
        if (++total == (long)THREADS * STEPS) {
            atomic_store_explicit(&done, 1, memory_order_release);
            sync_atomic_notify_all(&done);
        }
    }
    return unused;
}

int main(void)
{
    pthread_t threads[THREADS];

    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, count, NULL);
    sync_atomic_wait(&done, 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);

    SYNC_MICROLOCK_GUARD(&lock);
    printf("%ld\n", total);
    return total != (long)THREADS * STEPS;
}
