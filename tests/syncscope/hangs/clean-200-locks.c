/* expect: clean */
/* Two threads each hold 200 mutexes at once in the same order; natively exits 0. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_mutex_t m[200];

static void *all(void *p)
{
    for (int i = 0; i < 200; i++)
        pthread_mutex_lock(&m[i]);
    for (int i = 199; i >= 0; i--)
        pthread_mutex_unlock(&m[i]);
    return p;
}
int main(void)
{
    pthread_t t[2];
    for (int i = 0; i < 200; i++)
        pthread_mutex_init(&m[i], NULL);
    pthread_create(&t[0], NULL, all, NULL);
    pthread_create(&t[1], NULL, all, NULL);
    for (int i = 0; i < 2; i++)
        pthread_join(t[i], NULL);
    return 0;
}
