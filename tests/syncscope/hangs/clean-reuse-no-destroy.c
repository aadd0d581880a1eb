/* expect: clean */
/* Like std::mutex, no init or destroy call: freed addresses are reused in the opposite order;
 * natively exits 0. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct pair {
    pthread_mutex_t m[2];
};

static void *use(void *p)
{
    long first = (long)p;
    struct pair *o = malloc(sizeof *o);
    for (int i = 0; i < 2; i++)
        o->m[i] = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&o->m[first]);
    pthread_mutex_lock(&o->m[!first]);
    pthread_mutex_unlock(&o->m[!first]);
    pthread_mutex_unlock(&o->m[first]);
    printf("%p\n", (void *)o);
    free(o);
    return NULL;
}
int main(void)
{
    for (long i = 0; i < 4; i++) {
        pthread_t t;
        pthread_create(&t, NULL, use, (void *)(i & 1));
        pthread_join(t, NULL);
    }
    use((void *)0);
    use((void *)1);
    return 0;
}
