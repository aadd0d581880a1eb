/* expect: self-deadlock */
/* A thread asks for the write lock while holding the read lock; natively hangs. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_rwlock_t rw = PTHREAD_RWLOCK_INITIALIZER;

static void *upgrade(void *p)
{
    pthread_rwlock_rdlock(&rw);
    pthread_rwlock_wrlock(&rw);
    pthread_rwlock_unlock(&rw);
    pthread_rwlock_unlock(&rw);
    return p;
}
int main(void)
{
    pthread_t t[1];
    pthread_create(&t[0], NULL, upgrade, NULL);
    for (int i = 0; i < 1; i++)
        pthread_join(t[i], NULL);
    return 0;
}
