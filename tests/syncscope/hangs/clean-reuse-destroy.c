/* expect: clean */
/* Destroyed and freed mutexes have their addresses reused in the opposite order; natively exits 0.
 */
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
        pthread_mutex_init(&o->m[i], NULL);
    pthread_mutex_lock(&o->m[first]);
    pthread_mutex_lock(&o->m[!first]);
    pthread_mutex_unlock(&o->m[!first]);
    pthread_mutex_unlock(&o->m[first]);
    for (int i = 0; i < 2; i++)
        pthread_mutex_destroy(&o->m[i]);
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
