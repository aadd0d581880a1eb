/* expect: destroy-held */
/* An object is freed, with no destroy call, while its mutex is locked; natively exits 0. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct obj {
    pthread_mutex_t m;
    int refs;
};

static void release(struct obj *o)
{
    pthread_mutex_lock(&o->m);
    if (--o->refs == 0) {
        free(o);
        return;
    }
    pthread_mutex_unlock(&o->m);
}
int main(void)
{
    struct obj *o = malloc(sizeof *o);
    pthread_mutex_init(&o->m, NULL);
    o->refs = 1;
    release(o);
    return 0;
}
