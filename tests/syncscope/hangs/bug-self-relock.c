/* expect: self-deadlock */
/* A helper locks a default mutex that its caller already holds; natively hangs. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_mutex_t m = PTHREAD_MUTEX_INITIALIZER;
static int size;

static int get_size(void)
{
    pthread_mutex_lock(&m);
    int n = size;
    pthread_mutex_unlock(&m);
    return n;
}
static void *grow(void *p)
{
    pthread_mutex_lock(&m);
    size = get_size() + 1;
    pthread_mutex_unlock(&m);
    return p;
}
int main(void)
{
    pthread_t t[1];
    pthread_create(&t[0], NULL, grow, NULL);
    for (int i = 0; i < 1; i++)
        pthread_join(t[i], NULL);
    return 0;
}
