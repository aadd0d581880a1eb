/* expect: clean */
/* A recursive mutex is taken again, also under an inner mutex; natively exits 0. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_mutex_t r, inner = PTHREAD_MUTEX_INITIALIZER;

static void *run(void *p)
{
    pthread_mutex_lock(&r);
    pthread_mutex_lock(&inner);
    pthread_mutex_lock(&r);
    pthread_mutex_unlock(&r);
    pthread_mutex_unlock(&inner);
    pthread_mutex_unlock(&r);
    return p;
}
int main(void)
{
    pthread_t t[2];
    pthread_mutexattr_t at;
    pthread_mutexattr_init(&at);
    pthread_mutexattr_settype(&at, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(&r, &at);
    pthread_create(&t[0], NULL, run, NULL);
    pthread_create(&t[1], NULL, run, NULL);
    for (int i = 0; i < 2; i++)
        pthread_join(t[i], NULL);
    return 0;
}
