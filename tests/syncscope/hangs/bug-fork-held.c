/* expect: fork-held-lock */
/* The child of fork takes a mutex that another parent thread held at the fork; natively hangs. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_mutex_t m = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t bar;

static void *holder(void *p)
{
    pthread_mutex_lock(&m);
    pthread_barrier_wait(&bar);
    pthread_barrier_wait(&bar);
    pthread_mutex_unlock(&m);
    return p;
}
int main(void)
{
    pthread_t t;
    pthread_barrier_init(&bar, NULL, 2);
    pthread_create(&t, NULL, holder, NULL);
    pthread_barrier_wait(&bar);
    pid_t pid = fork();
    if (pid == 0) {
        pthread_mutex_lock(&m);
        pthread_mutex_unlock(&m);
        _exit(0);
    }
    pthread_barrier_wait(&bar);
    pthread_join(t, NULL);
    waitpid(pid, NULL, 0);
    return 0;
}
