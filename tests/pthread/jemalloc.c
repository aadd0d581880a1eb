/*
 * With jemalloc preloaded too. It locks pthread mutexes inside malloc(), from before our
 * constructors. It holds all of them across a fork, and initializes them again in the child.
 */
#include <dlfcn.h>
#include <stdlib.h>

#include "tests/pthread/harness/objects.h"

static void the_allocator_is_jemalloc(void)
{
    CHECK(is_in_library(dlsym(RTLD_DEFAULT, "malloc"), "libjemalloc"));
}

enum {
    THREADS = 4,
    BLOCKS = 64,
    ROUNDS = 20000
};
static void *blocks[BLOCKS];
static int seeds;

/* Threads free each other's blocks. */
static int churn(void)
{
    uint64_t random = (uint64_t)count_up(&seeds);

    for (int i = 0; i < ROUNDS; i++) {
        const size_t size = sizeof(size_t) + next_random(&random) % 2000;
        size_t *block = allocate(1, size);

        *block = (uintptr_t)block;
        block =
            __atomic_exchange_n(&blocks[next_random(&random) % BLOCKS], block, __ATOMIC_ACQ_REL);
        CHECK(!block || *block == (uintptr_t)block);
        free(block);
    }
    return 0;
}

static int churn_in_threads(void)
{
    in_threads(THREADS, churn);
    return 0;
}

static void threads_contend_in_the_allocator(void)
{
    OK(churn());
    OK(churn_in_threads());
}

static void children_of_a_contended_allocator_use_it(void)
{
    struct task *parents_threads = start(churn_in_threads);

    for (int i = 0; i < 3; i++)
        OK(finish_process(start_process(churn_in_threads)));
    OK(finish(parents_threads));
}

static void blocks_until_released(void)
{
    check_blocks_until_released();
}

int main(int argc, char **argv)
{
    ADD(the_allocator_is_jemalloc, 0);
    ADD(threads_contend_in_the_allocator, 0);
    ADD(children_of_a_contended_allocator_use_it, 0);
    ADD(blocks_until_released, ON_ANYTHING | ALL_MUTEXES | ALL_SHARING);
    return run_cases(argc, argv);
}
