/* expect: bad-unlock */
/* A thread unlocks a mutex that main locked; natively exits 0. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_mutex_t m = PTHREAD_MUTEX_INITIALIZER;

static void *worker(void *p)
{
    pthread_mutex_unlock(&m);
    return p;
}
int main(void)
{
    pthread_t t[1];
    pthread_mutex_lock(&m);
    pthread_create(&t[0], NULL, worker, NULL);
    for (int i = 0; i < 1; i++)
        pthread_join(t[i], NULL);
    return 0;
}
