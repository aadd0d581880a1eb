/* expect: deadlock */
/* The waiter keeps outer across its cond wait and the signaller needs outer; natively hangs. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_mutex_t outer = PTHREAD_MUTEX_INITIALIZER, m = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t c = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t bar;
static int ready;

static void *waiter(void *p)
{
    pthread_mutex_lock(&outer);
    pthread_mutex_lock(&m);
    pthread_barrier_wait(&bar);
    while (!ready)
        pthread_cond_wait(&c, &m);
    pthread_mutex_unlock(&m);
    pthread_mutex_unlock(&outer);
    return p;
}
static void *signaller(void *p)
{
    pthread_barrier_wait(&bar);
    pthread_mutex_lock(&outer);
    pthread_mutex_lock(&m);
    ready = 1;
    pthread_cond_signal(&c);
    pthread_mutex_unlock(&m);
    pthread_mutex_unlock(&outer);
    return p;
}
int main(void)
{
    pthread_t t[2];
    pthread_barrier_init(&bar, NULL, 2);
    pthread_create(&t[0], NULL, waiter, NULL);
    pthread_create(&t[1], NULL, signaller, NULL);
    for (int i = 0; i < 2; i++)
        pthread_join(t[i], NULL);
    return 0;
}
