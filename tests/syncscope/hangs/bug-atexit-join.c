/* expect: stuck-wait */
/* An atexit handler joins a worker that nobody told to stop; natively hangs. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_mutex_t m = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t c = PTHREAD_COND_INITIALIZER;
static pthread_t t;
static int stop;

static void *worker(void *p)
{
    pthread_mutex_lock(&m);
    while (!stop)
        pthread_cond_wait(&c, &m);
    pthread_mutex_unlock(&m);
    return p;
}
static void shutdown_pool(void)
{
    pthread_join(t, NULL);
}
int main(void)
{
    pthread_create(&t, NULL, worker, NULL);
    (void)atexit(shutdown_pool);
    return 0;
}
