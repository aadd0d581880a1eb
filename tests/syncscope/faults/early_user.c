/*
 * A library to preload, whose constructor runs before the agent's. It uses objects then and again
 * at exit, and aborts unless both uses went to glibc, whose mutex shows its owner.
 */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#define REQUIRE(condition) ((condition) ? (void)0 : abort())

static pthread_mutex_t mutex;
static pthread_barrier_t barrier;

#ifdef __x86_64__
int old_lock(pthread_mutex_t *);
__asm__(".symver old_lock, __pthread_mutex_lock@GLIBC_2.2.5");
#else
#define old_lock pthread_mutex_lock
#endif

__attribute__((constructor)) static void begin(void)
{
    REQUIRE(pthread_mutex_init(&mutex, NULL) == 0 && old_lock(&mutex) == 0);
    REQUIRE(mutex.__data.__owner == gettid() && pthread_mutex_unlock(&mutex) == 0);
    REQUIRE(pthread_barrier_init(&barrier, NULL, 1) == 0);
}

__attribute__((destructor)) static void end(void)
{
    REQUIRE(pthread_mutex_trylock(&mutex) == 0 && mutex.__data.__owner == gettid());
    REQUIRE(pthread_mutex_unlock(&mutex) == 0 && pthread_barrier_wait(&barrier) != 0);
}
