/*
 * Two threads take 24 turns, and the program fails in just one of their 2.7 million orders. Each
 * further turn in that order leaves the variables in a new state, so a search with feedback finds
 * it.
 *
 * A kernel thread id, which differs in every run, must neither mislead that search nor change it.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    TURNS = 24,
};

/* For each turn, the thread that must take it. Each has half of them. */
static const uint32_t failing_order = 0x1b96e2;

static atomic_uint turns, turns_in_order, last_to_end;

static void *take_turns(void *self)
{
    for (int i = 0; i < TURNS / 2; i++) {
        unsigned turn = turns++;

        if ((failing_order >> turn & 1) == (uintptr_t)self)
            (void)atomic_compare_exchange_strong(&turns_in_order, &turn, turn + 1);
    }
    last_to_end = (unsigned)gettid() << 1;
    return NULL;
}

int main(void)
{
    pthread_t other;

    if (pthread_create(&other, NULL, take_turns, (void *)1) != 0)
        return EXIT_FAILURE;
    take_turns(NULL);
    pthread_join(other, NULL);
    if (turns_in_order == TURNS)
        abort();
}
