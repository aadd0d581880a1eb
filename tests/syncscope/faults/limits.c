/* Many locks and many threads. */
#include <signal.h>

#include "faults.h"

static void hold_fifty_thousand(void)
{
    enum {
        COUNT = 50000
    };
    pthread_mutex_t *locks = allocate(COUNT, sizeof(pthread_mutex_t));

    for (size_t i = 0; i < COUNT; i++)
        lock(&locks[i]);
    for (size_t i = 0; i < COUNT; i++)
        unlock(&locks[i * 7919 % COUNT]);
    free(locks);
}

NAMED void idle(void)
{
    lock(&first);
    for (;;)
        pthread_cond_wait(&condvar, &first);
}

static void thousand_stuck_threads(void)
{
    for (int i = 1; i < 1000; i++)
        spawn("idler", idle);
    run_thread("idler", idle);
}

static void use_fresh_locks(size_t count, bool keep)
{
    for (size_t i = 0; i < count; i++) {
        pthread_mutex_t *fresh = allocate(1, sizeof(pthread_mutex_t));

        nest(&first, fresh);
        nest(fresh, &second);
        if (!keep)
            free(fresh);
    }
}

static void use_a_few_locks(void)
{
    use_fresh_locks(100, false);
}

/* For a small --memory-limit, which any growth would reach. */
static void churn(void)
{
    for (int i = 0; i < 1000; i++)
        run_thread("brief", use_a_few_locks);
}

static void hoard_then_hang(void)
{
    nest(&first, &third);
    use_fresh_locks(100000, true); /* NOLINT(clang-analyzer-unix.Malloc) */
    lock(&third);
    lock(&third);
}

/* It would not end within the test's timeout if each push searched the list. */
static void push_onto_long_list(void)
{
    enum {
        COUNT = 100000
    };
    pthread_mutex_t *nodes = allocate(COUNT, sizeof(pthread_mutex_t));

    for (size_t i = 1; i < COUNT; i++) {
        nest(&first, &nodes[i]);
        nest(&nodes[i], &nodes[i - 1]);
    }
    free(nodes);
}

/* These would not end within the test's timeout if the time were quadratic. */
NAMED void random_pairs(void)
{
    enum {
        COUNT = 200000
    };
    pthread_mutex_t *locks = allocate(COUNT, sizeof(pthread_mutex_t));
    uint64_t random = 1;

    for (size_t i = 0; i < 2 * (size_t)COUNT; i++) {
        const size_t one = next_random(&random) % COUNT;

        nest(&locks[one], &locks[(one + 1 + next_random(&random) % (COUNT - 1)) % COUNT]);
    }
    free(locks);
}

static void random_pairs_under_gate(void)
{
    lock(&first);
    random_pairs();
    unlock(&first);
}

/* The command is our parent. Each failed exec is two messages, so that they fill the mailbox. */
static void floods_stopped_command(void)
{
    kill(getppid(), SIGSTOP);
    for (int i = 0; i < 1000; i++)
        execl("/nonexistent", "nonexistent", NULL);
    unlock(&first);
    kill(getppid(), SIGCONT);
}

const struct fault limit_faults[] = {
    {"hold-fifty-thousand", "note:limit", hold_fifty_thousand},
    {"thousand-stuck-threads", "stuck-wait", thousand_stuck_threads},
    {"churn", "manual", churn},
    {"hoard-then-hang", "manual", hoard_then_hang},
    {"push-onto-long-list", "clean", push_onto_long_list},
    {"random-pairs", "lock-order", random_pairs},
    {"random-pairs-under-gate", "clean", random_pairs_under_gate},
    {"floods-stopped-command", "manual", floods_stopped_command},
    {0},
};
