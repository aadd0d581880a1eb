/* expect: clean */
/* Three threads walk a 100-node list with lock coupling; natively exits 0. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static struct node {
    pthread_mutex_t m;
    struct node *next;
    int hits;
} n[100];

static void *walk(void *p)
{
    for (int r = 0; r < 10; r++) {
        struct node *cur = n;
        pthread_mutex_lock(&cur->m);
        while (cur->next) {
            struct node *next = cur->next;
            cur->hits++;
            pthread_mutex_lock(&next->m);
            pthread_mutex_unlock(&cur->m);
            cur = next;
        }
        pthread_mutex_unlock(&cur->m);
    }
    return p;
}
int main(void)
{
    pthread_t t[3];
    for (int i = 0; i < 100; i++) {
        pthread_mutex_init(&n[i].m, NULL);
        n[i].next = i < 99 ? &n[i + 1] : NULL;
    }
    pthread_create(&t[0], NULL, walk, NULL);
    pthread_create(&t[1], NULL, walk, NULL);
    pthread_create(&t[2], NULL, walk, NULL);
    for (int i = 0; i < 3; i++)
        pthread_join(t[i], NULL);
    return 0;
}
