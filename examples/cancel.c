/* A wait that can be cancelled: each worker waits for a job and for its token at once. */
#include <stdatomic.h>
#include <stdio.h>

#include <sync/all.h>

enum {
    WORKERS = 4,
    JOBS = 1000,
};

static _Atomic uint32_t jobs;     /* waiting to be taken */
static _Atomic uint8_t cancelled; /* the token */
static sync_latch_t unfinished = SYNC_LATCH_INIT(JOBS);

/* Returns false if it was cancelled. The token comes first, and so wins a tie. */
static bool take_job(void)
{
    const sync_atomic_watch_t watches[] = {SYNC_ATOMIC_WATCH(&cancelled, 0),
                                           SYNC_ATOMIC_WATCH(&jobs, 0)};

    while (sync_atomic_wait_any(watches, 2) == 1) {
        for (uint32_t left = atomic_load(&jobs); left > 0;) {
            if (atomic_compare_exchange_weak(&jobs, &left, left - 1))
                return true;
        }
    }
    return false;
}

static void *work(void *taken)
{
    while (take_job()) {
        ++*(int *)taken;
        sync_latch_count_down(&unfinished, 1);
    }
    return NULL;
}

int main(void)
{
    pthread_t workers[WORKERS];
    int taken[WORKERS] = {0};
    int total = 0;

    for (int i = 0; i < WORKERS; i++) {
        if (pthread_create(&workers[i], NULL, work, &taken[i]) != 0)
            return 1;
    }
    for (int i = 0; i < JOBS; i++) {
        atomic_fetch_add(&jobs, 1);
        sync_atomic_notify_one(&jobs);
    }
    sync_latch_wait(&unfinished);

    /* The workers are waiting for a job that will never come. */
    atomic_store(&cancelled, 1);
    sync_atomic_notify_all(&cancelled);
    for (int i = 0; i < WORKERS; i++) {
        pthread_join(workers[i], NULL);
        total += taken[i];
    }
    printf("%d\n", total);
    return total != JOBS;
}
