/* expect: stuck-wait */
/* Two threads each take one binary semaphore and then want the other; natively hangs. */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static sem_t a, b;
static pthread_barrier_t bar;

static void *ab(void *p)
{
    sem_wait(&a);
    pthread_barrier_wait(&bar);
    sem_wait(&b);
    sem_post(&b);
    sem_post(&a);
    return p;
}
static void *ba(void *p)
{
    sem_wait(&b);
    pthread_barrier_wait(&bar);
    sem_wait(&a);
    sem_post(&a);
    sem_post(&b);
    return p;
}
int main(void)
{
    pthread_t t[2];
    sem_init(&a, 0, 1);
    sem_init(&b, 0, 1);
    pthread_barrier_init(&bar, NULL, 2);
    pthread_create(&t[0], NULL, ab, NULL);
    pthread_create(&t[1], NULL, ba, NULL);
    for (int i = 0; i < 2; i++)
        pthread_join(t[i], NULL);
    return 0;
}
