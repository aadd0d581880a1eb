/* Threads that come and go. */
#include "stress/stress.h"

static struct room room;
static pthread_key_t exit_key;

static void lock_in_destructor(void *worker)
{
    room_step(worker);
}

static void *live_briefly(void *worker)
{
    pthread_setspecific(exit_key, worker);
    for (uint32_t steps = roll(worker, 8); steps > 0; steps--)
        room_step(worker);
    return NULL;
}

static void thread_churn_step(struct worker *worker)
{
    join_thread(start_thread(live_briefly, worker));
}

void stress_thread_churn(const struct trial *trial)
{
    pthread_key_create(&exit_key, lock_in_destructor);
    run_room(trial, &room, thread_churn_step, NULL);
}
