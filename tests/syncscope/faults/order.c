/* Lock orders that could deadlock, and others that only look as if they could. */
#include <string.h>
#include <sys/mman.h>

#include "faults.h"

static pthread_rwlock_t gate = PTHREAD_RWLOCK_INITIALIZER;

NAMED void forwards(void)
{
    nest(&first, &second);
}

NAMED void backwards(void)
{
    nest(&second, &first);
}

static void inversion(void)
{
    run_thread("forwards", forwards);
    run_thread("backwards", backwards);
}

static void many_instances(void)
{
    for (int i = 0; i < 100; i++) {
        pthread_mutex_t *pair = allocate(2, sizeof(pthread_mutex_t));

        nest(&pair[0], &pair[1]);
        nest(&pair[1], &pair[0]);
        free(pair);
    }
}

static void three_reversed(void)
{
    lock(&third);
    forwards();
    unlock(&third);
    lock(&second);
    nest(&first, &third);
    unlock(&second);
}

static void cycle_of_a_thousand(void)
{
    static pthread_mutex_t cycle[1000];

    for (size_t i = 0; i < COUNT_OF(cycle); i++)
        nest(&cycle[i * 7 % COUNT_OF(cycle)], &cycle[(i * 7 + 1) % COUNT_OF(cycle)]);
}

static void ends_of_a_deep_chain(void)
{
    static pthread_mutex_t chain[200];

    for (size_t i = 0; i < COUNT_OF(chain); i++)
        lock(&chain[i]);
    for (size_t i = 0; i < COUNT_OF(chain); i++)
        unlock(&chain[i]);
    nest(&chain[COUNT_OF(chain) - 1], &chain[0]);
}

static void under_gate(int (*take)(pthread_rwlock_t *rwlock), void (*function)(void))
{
    take(&gate);
    function();
    pthread_rwlock_unlock(&gate);
}

static void gate_written_and_read(void)
{
    under_gate(pthread_rwlock_wrlock, forwards);
    under_gate(pthread_rwlock_rdlock, backwards);
}

static void gate_only_read(void)
{
    under_gate(pthread_rwlock_rdlock, forwards);
    under_gate(pthread_rwlock_rdlock, backwards);
}

static void gate_forgotten_later(void)
{
    gate_written_and_read();
    forwards();
}

static void either_of_two_gates(void)
{
    under_gate(pthread_rwlock_wrlock, forwards);
    lock(&third);
    forwards();
    under_gate(pthread_rwlock_wrlock, backwards);
    unlock(&third);
}

static void read_both(pthread_rwlock_t *outer, pthread_rwlock_t *inner)
{
    pthread_rwlock_rdlock(outer);
    pthread_rwlock_rdlock(inner);
    pthread_rwlock_unlock(inner);
    pthread_rwlock_unlock(outer);
}

static pthread_rwlock_t fair[] = {PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
                                  PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP};

static void readers_that_yield(void)
{
    read_both(&fair[0], &fair[1]);
    read_both(&fair[1], &fair[0]);
}

static void reread_that_yields(void)
{
    read_both(&fair[0], &fair[0]);
}

static void reread(void)
{
    read_both(&gate, &gate);
}

static void read_and_mutex(void)
{
    under_gate(pthread_rwlock_rdlock, forwards);
    lock(&first);
    read_both(&gate, &gate);
    unlock(&first);
}

static void with_deadline(void)
{
    forwards();
    lock(&second);
    pthread_mutex_timedlock(&first, &(struct timespec){0});
    unlock(&first);
    unlock(&second);
}

/* A lock that was acquired by trylock still counts as held. */
static void held_by_trylock(void)
{
    forwards();
    if (pthread_mutex_trylock(&second) == 0)
        nest(&third, &first);
    unlock(&second);
}

static void condvar_retakes_outer(void)
{
    lock(&first);
    lock(&second);
    pthread_cond_timedwait(&condvar, &first, &(struct timespec){0});
    unlock(&second);
    unlock(&first);
}

NAMED void use_local_pair(int outer)
{
    pthread_mutex_t pair[] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
    pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;

    if (outer)
        pthread_rwlock_wrlock(&rwlock);
    lock(&pair[outer]);
    if (!outer)
        pthread_rwlock_wrlock(&rwlock);
    pthread_rwlock_unlock(&rwlock);
    lock(&pair[!outer]);
    unlock(&pair[!outer]);
    unlock(&pair[outer]);
}

static void stack_reused(void)
{
    for (int i = 0; i < 6; i++)
        use_local_pair(i / 2 % 2);
}

/* The mutex is zeroed with no call that the checker sees, as a program's own allocator might do. */
static void pool_reused(void)
{
    forwards();
    memset(&first, 0, sizeof first);
    backwards();
}

static void striped_gates(void)
{
    static pthread_mutex_t stripes[30];

    for (size_t i = 0; i < COUNT_OF(stripes); i++) {
        lock(&stripes[i]);
        forwards();
        unlock(&stripes[i]);
    }
    for (size_t i = 0; i < COUNT_OF(stripes); i++)
        lock(&stripes[i]);
    backwards();
    for (size_t i = 0; i < COUNT_OF(stripes); i++)
        unlock(&stripes[i]);
}

static void stripe_forgotten_later(void)
{
    striped_gates();
    forwards();
}

static void middle_has_gone(void)
{
    nest(&first, &third);
    nest(&third, &second);
    memset(&third, 0, sizeof third);
    backwards();
}

static void another_inside_an_inversion(void)
{
    static pthread_mutex_t pair[2];

    forwards();
    nest(&pair[0], &pair[1]);
    lock(&second);
    lock(&first);
    nest(&pair[1], &pair[0]);
    unlock(&first);
    unlock(&second);
}

static void take_in_modes(int (*outer)(pthread_rwlock_t *rwlock),
                          int (*inner)(pthread_rwlock_t *rwlock))
{
    static pthread_rwlock_t other = PTHREAD_RWLOCK_INITIALIZER;

    outer(&gate);
    inner(&other);
    lock(&first);
    unlock(&first);
    pthread_rwlock_unlock(&other);
    pthread_rwlock_unlock(&gate);
}

static void modes_swapped(void)
{
    take_in_modes(pthread_rwlock_rdlock, pthread_rwlock_trywrlock);
    take_in_modes(pthread_rwlock_wrlock, pthread_rwlock_tryrdlock);
    lock(&first);
    reread();
    unlock(&first);
}

static void realloc_in_place(void)
{
    pthread_mutex_t *pair = allocate(2, sizeof(pthread_mutex_t));

    nest(&pair[0], &pair[1]);

    pthread_mutex_t *same = realloc(pair, 2 * sizeof(pthread_mutex_t));
    if (!same)
        abort();
    nest(&same[1], &same[0]);
    free(same);
}

/* The mutex keeps its embedded serial in the file, though the checker has dropped its record. */
static void mapped_again(void)
{
    const int file = memfd_create("mutex", 0);
    pthread_mutex_t *mapped = NULL;

    if (ftruncate(file, sizeof(pthread_mutex_t)) != 0)
        abort();
    mapped = mmap(NULL, sizeof(pthread_mutex_t), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    nest(mapped, &third);
    munmap(mapped, sizeof(pthread_mutex_t));
    mapped = mmap(mapped, sizeof(pthread_mutex_t), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    nest(mapped, &first);
    nest(&first, mapped);
}

const struct fault order_faults[] = {
    {"inversion", "lock-order", inversion},
    {"many-instances", "lock-order", many_instances},
    {"three-reversed", "lock-order", three_reversed},
    {"cycle-of-a-thousand", "lock-order", cycle_of_a_thousand},
    {"ends-of-a-deep-chain", "lock-order", ends_of_a_deep_chain},
    {"gate-written-and-read", "clean", gate_written_and_read},
    {"gate-only-read", "lock-order", gate_only_read},
    {"gate-forgotten-later", "lock-order", gate_forgotten_later},
    {"either-of-two-gates", "clean", either_of_two_gates},
    {"readers-that-yield", "lock-order", readers_that_yield},
    {"reread-that-yields", "lock-order", reread_that_yields},
    {"reread", "clean", reread},
    {"read-and-mutex", "clean", read_and_mutex},
    {"with-deadline", "clean", with_deadline},
    {"held-by-trylock", "lock-order", held_by_trylock},
    {"condvar-retakes-outer", "lock-order", condvar_retakes_outer},
    {"stack-reused", "clean", stack_reused},
    {"pool-reused", "clean", pool_reused},
    {"striped-gates", "clean", striped_gates},
    {"stripe-forgotten-later", "lock-order", stripe_forgotten_later},
    {"middle-has-gone", "clean", middle_has_gone},
    {"another-inside-an-inversion", "lock-order,lock-order", another_inside_an_inversion},
    {"mapped-again", "lock-order", mapped_again},
    {"modes-swapped", "lock-order", modes_swapped},
    {"realloc-in-place", "lock-order", realloc_in_place},
    {0},
};
