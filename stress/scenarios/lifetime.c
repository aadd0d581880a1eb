/* Objects that are tiny, or short-lived. ASan and TSan see a stray access at once. */
#include <stdlib.h>

#include "stress/stress.h"

static struct guarded lone_guarded;

static void lone_byte_step(struct worker *worker)
{
    pass_through(worker, worker->shared, &lone_guarded);
}

void stress_lone_byte(const struct trial *trial)
{
    uint8_t *lock = allocate(1, 1);
    const uint64_t made = run_workers(trial, lock, lone_byte_step, NULL);

    require_visits(lone_guarded.visits, made);
    free(lock);
}

/*
 * Each object is dealt to USERS steps in a row, which tend to be in different threads. Dealing
 * happens before anyone locks the object, so it does not order one user's unlock before the free.
 */
enum {
    USERS = 3
};

static struct room *deal(void)
{
    static pthread_mutex_t dealer = PTHREAD_MUTEX_INITIALIZER;
    static struct room *in_play;
    static unsigned dealt;

    pthread_mutex_lock(&dealer);
    if (dealt == 0)
        in_play = allocate(1, sizeof *in_play);
    struct room *room = in_play;
    dealt = (dealt + 1) % USERS;
    pthread_mutex_unlock(&dealer);
    return room;
}

static void free_after_unlock_step(struct worker *worker)
{
    struct room *room = deal();

    acquire(worker, &room->lock);
    visit(worker, &room->guarded);
    const bool last = room->guarded.visits == USERS;
    release(worker, &room->lock);
    if (last)
        free(room);
}

void stress_free_after_unlock(const struct trial *trial)
{
    (void)run_workers(trial, NULL, free_after_unlock_step, NULL);
}

/* A worker posts a word and waits on it. The chaos thread sets it, and the worker frees it. */
struct request {
    uint8_t done;
    int answer;
};

static void free_after_notify_step(struct worker *worker)
{
    _Atomic(struct request *) *mailboxes = worker->shared;
    struct request *request = allocate(1, sizeof *request);

    atomic_store_explicit(&mailboxes[worker->index], request, memory_order_release);
    sync_atomic_wait(&request->done, 0);
    REQUIRE(request->answer == worker->index + 1, "a wait returned before the store");
    free(request);
}

static void answer_requests(struct worker *worker, const pthread_t *workers)
{
    _Atomic(struct request *) *mailboxes = worker->shared;

    (void)workers;
    for (int i = 0; i < worker->trial->threads; i++) {
        struct request *request =
            atomic_exchange_explicit(&mailboxes[i], NULL, memory_order_acquire);

        if (!request)
            continue;
        request->answer = i + 1;
        __atomic_store_n(&request->done, 1, __ATOMIC_RELEASE);
        dawdle(worker);
        sync_atomic_notify_one(&request->done);
    }
}

void stress_free_after_notify(const struct trial *trial)
{
    void *mailboxes = allocate((size_t)trial->threads, sizeof(_Atomic(struct request *)));

    (void)run_workers(trial, mailboxes, free_after_notify_step, answer_requests);
    free(mailboxes);
}
