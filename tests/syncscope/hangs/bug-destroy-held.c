/* expect: destroy-held */
/* A mutex is destroyed while locked and EBUSY is ignored; natively exits 0. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_mutex_t m;

static void *worker(void *p)
{
    pthread_mutex_init(&m, NULL);
    pthread_mutex_lock(&m);
    pthread_mutex_destroy(&m);
    return p;
}
int main(void)
{
    worker(NULL);
    return 0;
}
