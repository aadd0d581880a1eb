/*
 * One thread takes many tickets from a counter, and several take a few each. It fails if every one
 * of those gets a ticket from each half of the whole. That is so in most interleavings, and yet it
 * is rare in a search that lets all threads run at one speed, or switches between them seldom.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

enum {
    SLOW_THREADS = 12,
    FEW = 6,
    MANY = 600,
    HALF = (SLOW_THREADS * FEW + MANY) / 2,
};

static atomic_int tickets;

static void *take_few(void *straddles)
{
    const int first = tickets++;
    int last = first;

    for (int i = 1; i < FEW; i++)
        last = tickets++;
    *(bool *)straddles = first < HALF && last >= HALF;
    return NULL;
}

static void *take_many(void *unused)
{
    for (int i = 0; i < MANY; i++)
        tickets++;
    return unused;
}

int main(void)
{
    pthread_t fast, slow[SLOW_THREADS];
    bool straddles[SLOW_THREADS], all_straddle = true;

    pthread_create(&fast, NULL, take_many, NULL);
    for (int i = 0; i < SLOW_THREADS; i++)
        pthread_create(&slow[i], NULL, take_few, &straddles[i]);
    pthread_join(fast, NULL);
    for (int i = 0; i < SLOW_THREADS; i++) {
        pthread_join(slow[i], NULL);
        all_straddle &= straddles[i];
    }
    if (all_straddle)
        abort();
}
