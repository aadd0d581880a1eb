/* Each step starts a team of threads, which go through a barrier many times and then free it. */
#include <stdlib.h>

#include "stress/stress.h"
#ifdef STRESS_PTHREAD
#include "pthread/calls.h"
#endif

enum {
    LARGEST_TEAM = 6
};

struct barrier_type {
    void *(*create)(unsigned count);
    bool (*wait)(void *barrier);
    void (*destroy)(void *barrier);
};

struct team {
    const struct barrier_type *type;
    void *barrier;
    unsigned size, rounds;
    /* Ordinary data. A member may be a round ahead of another, so there are two rows. */
    unsigned arrivals[2][LARGEST_TEAM];
    atomic_uint singled_out;
    atomic_bool is_freed;
};

struct member {
    struct worker worker;
    pthread_t thread;
};

static void *run_member(void *argument)
{
    struct worker *worker = argument;
    struct team *team = worker->shared;

    for (unsigned round = 1; round <= team->rounds; round++) {
        team->arrivals[round % 2][worker->index] = round;
        if (team->type->wait(team->barrier))
            atomic_fetch_add_explicit(&team->singled_out, 1, memory_order_relaxed);
        if (round == team->rounds &&
            !atomic_exchange_explicit(&team->is_freed, true, memory_order_relaxed))
            team->type->destroy(team->barrier);
        for (unsigned i = 0; i < team->size; i++)
            REQUIRE(team->arrivals[round % 2][i] == round, "a thread passed a barrier too early");
        dawdle(worker);
    }
    return NULL;
}

static void team_step(struct worker *worker)
{
    struct team team = {worker->shared, .size = 1 + roll(worker, LARGEST_TEAM),
                        .rounds = 1 + roll(worker, 40)};
    struct member members[LARGEST_TEAM];

    team.barrier = team.type->create(team.size);
    for (unsigned i = 0; i < team.size; i++) {
        members[i].worker =
            (struct worker){worker->trial, &team, (int)i, next_random(&worker->random), 0};
        members[i].thread = start_thread(run_member, &members[i].worker);
    }
    for (unsigned i = 0; i < team.size; i++)
        join_thread(members[i].thread);
    REQUIRE(team.singled_out == team.rounds, "%u threads were singled out in %u rounds",
            team.singled_out, team.rounds);
}

static void *create_own(unsigned count)
{
    sync_barrier_t *barrier = allocate(1, sizeof *barrier);

    sync_barrier_init(barrier, count);
    return barrier;
}

static bool wait_at_own(void *barrier)
{
    return sync_barrier_wait(barrier);
}

void stress_barrier(const struct trial *trial)
{
    static struct barrier_type type = {create_own, wait_at_own, free};

    (void)run_workers(trial, &type, team_step, NULL);
}

#ifdef STRESS_PTHREAD
static void *create_pthread(unsigned count)
{
    pthread_barrier_t *barrier = allocate(1, sizeof *barrier);

    REQUIRE(sync_pthread_barrier_init(barrier, NULL, count) == 0, "a barrier was refused");
    return barrier;
}

static bool wait_at_pthread(void *barrier)
{
    return sync_pthread_barrier_wait(barrier) == PTHREAD_BARRIER_SERIAL_THREAD;
}

static void destroy_pthread(void *barrier)
{
    REQUIRE(sync_pthread_barrier_destroy(barrier) == 0, "a barrier could not be destroyed");
    free(barrier);
}

void stress_pthread_barrier(const struct trial *trial)
{
    static struct barrier_type type = {create_pthread, wait_at_pthread, destroy_pthread};

    (void)run_workers(trial, &type, team_step, NULL);
}
#endif
