/*
 * A writer counts up in one variable after another. The reader fails only if each of its loads
 * reads one particular store, which the next step of the writer overwrites.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

enum {
    VARIABLES = 2,
    STORES = 200,
};

static atomic_int counts[VARIABLES];

static void *count_up(void *unused)
{
    for (int i = 0; i < VARIABLES; i++) {
        for (int count = 1; count <= STORES; count++)
            counts[i] = count;
    }
    return unused;
}

int main(void)
{
    pthread_t writer;
    bool saw_each_begin = true;

    pthread_create(&writer, NULL, count_up, NULL);
    for (int i = 0; i < VARIABLES; i++)
        saw_each_begin &= counts[i] == 1;
    pthread_join(writer, NULL);
    if (saw_each_begin)
        abort();
}
